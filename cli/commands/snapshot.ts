import { basename, dirname, join, resolve } from "node:path";
import { Archive } from "../../backups/archive";
import { FolderStore } from "../../backups/folder";
import { fetchSource } from "../../backups/source";
import { isInS3 } from "../../spec/parts/backup";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import type { Admin } from "../../etcd/client/admin";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import { checkSnapshot, restoreSnapshot } from "../../etcd/database/restore";
import { otherOrigin } from "../../reconciler/act/snapshot-fitness";
import { WorkFolder } from "../../reconciler/act/work-folder";
import type { Backup } from "../../spec/parts/backup";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { Exit, EXIT, misuse } from "../exit";
import { requireWritable } from "../files";
import { bytes, counted, fromNow } from "../format";
import { listSnapshots, type Listed } from "../report/backups";
import { countUsersKeys } from "../report/prefixes";
import type { Look, Session } from "../session";

export async function save(session: Session, file: string | undefined): Promise<number> {
    const { kit, terminal } = session;
    const { slug, stack, identity } = kit.spec;
    if (file !== undefined) await requireWritable([file], terminal);
    const backup = file === undefined ? storeOf(session, "Pass a file to save to") : undefined;
    return session.looking(async (look) => {
        const { name, id, database } = sourceIn(look);
        if (!look.observed.quorum)
            terminal.say(`There is no quorum, so this is the data of ${name}. It may lack the latest writes.`);
        let size = 0;
        async function* counting(): AsyncGenerator<Buffer> {
            for await (const chunk of (await look.fleet.link(id).admin()).snapshot()) {
                size += chunk.length;
                terminal.count(`saving from ${name}: ${bytes(size)}${database ? ` of ${bytes(database.size)}` : ""}`);
                yield chunk;
            }
        }
        let location = resolve(file ?? "");
        if (backup) {
            const archive = new Archive(backup, {
                slug,
                stack,
                token: identity.token,
                clusterId: look.clusterId ?? "0",
            });
            location = await archive.save("manual", counting(), { warn: terminal.say.bind(terminal) });
        } else await new FolderStore(dirname(location)).put(basename(location), counting());
        terminal.show({
            text: () => `Saved ${bytes(size)} from ${name} as ${location}`,
            json: { location, member: name, size },
        });
        return EXIT.ok;
    });
}

/** The leader, or else the member that answers and is furthest ahead. */
function sourceIn({ voters, observed }: Look): Look["observed"]["nodes"][number] {
    const [leader] = voters.keys();
    const answering = observed.nodes.filter(({ version, mayBeLearner }) => version && !mayBeLearner);
    const [furthest] = answering.toSorted((a, b) => (b.appliedIndex ?? 0) - (a.appliedIndex ?? 0));
    const source = observed.nodes.find(({ id }) => id === leader) ?? furthest;
    if (source) return source;
    throw new Exit(EXIT.noQuorum, "No member answers, so none can give a snapshot. Try `etcd-cluster restart`.");
}

export async function list(session: Session): Promise<number> {
    const snapshots = await listed(session, "Set `backup`, and run `pulumi up`");
    // A location is as long as a line, and must stay in one piece to be copied.
    const lines = snapshots.flatMap(({ takenAt, occasion, location }) => [
        `${takenAt.replace(/\.\d+/, "")}  ${occasion}, ${fromNow(takenAt)}`,
        `  ${location}`,
    ]);
    session.terminal.show({
        text: () => lines.join("\n") || "The store has no snapshot of this cluster.",
        json: { snapshots },
    });
    return EXIT.ok;
}

/** Takes the steps of a restore, on this machine, and then reads every key. */
export async function verify(session: Session, given: string | undefined): Promise<number> {
    const { kit, terminal, context } = session;
    const { version, settings, backup, identity, nodes } = kit.spec;
    const location = given ?? (await listed(session, "Pass a file to verify"))[0]?.location;
    if (location === undefined)
        throw new Error("The store has no snapshot of this cluster. Run `etcd-cluster snapshot save`.");
    const from = isInS3(location) ? location : resolve(location);
    const driver = nodes[0] && (await context.connections.loadDriver(nodes[0], kit.credentials).catch(() => undefined));
    driver?.close();

    const work = new WorkFolder();
    try {
        const folder = await work.renew();
        terminal.progress("reading the snapshot");
        const limit = quotaOf(withDefaults(settings, version));
        const file = await fetchSource({ from, backup, limit }, join(folder, "db"));
        const facts = await checkSnapshot(file, version);
        terminal.progress(`restoring it with etcd ${version}`);
        const url = "https://127.0.0.1:1";
        const member = { name: "scratch", peerUrl: url, clientUrl: url, version, mirror: driver?.mirror };
        await restoreSnapshot(file, join(folder, "data"), { ...member, token: "scratch", revision: 0n });
        terminal.progress("starting etcd on it, and reading every key");
        const { withPrivateMember } = await import("../../etcd/database/private-member.js");
        let keys = 0;
        await withPrivateMember(join(folder, "data"), member, async (admin) => {
            keys = await readAll(admin, parseTimeouts(kit.spec.timeouts).join);
        });
        const origin = otherOrigin(from, facts, identity, nodes);
        const text = `${from} restores on etcd ${version}. It has ${counted(keys, "key")}, at revision ${facts.revision}.`;
        terminal.show({
            text: () => (origin ? `${text}\nIt ${origin}.` : text),
            json: { location: from, keys, revision: String(facts.revision), isOfThisCluster: origin === undefined },
        });
        return EXIT.ok;
    } catch (error) {
        if (error instanceof Diagnosis) throw error;
        throw new Error(`${from} ${messageOf(error)}.`);
    } finally {
        await work.remove();
    }
}

/** For its hash, etcd reads every revision of every key. Returns the number of keys, without the package's own. */
async function readAll(admin: Admin, deadlineMs: number): Promise<number> {
    try {
        await admin.hashKeys(0n, deadlineMs);
        return await countUsersKeys(admin);
    } catch (error) {
        throw new Error(`restores, but etcd cannot read it: ${messageOf(error)}`);
    }
}

function storeOf({ kit }: Session, cure: string): Backup {
    if (kit.spec.backup) return kit.spec.backup;
    throw misuse(`The Cluster has no \`backup\`, and so no store of snapshots. ${cure}.`);
}

function listed(session: Session, cure: string): Promise<Listed[]> {
    return listSnapshots(storeOf(session, cure), session.kit).catch((error: unknown) => {
        throw new Error(`The backup store cannot be listed: ${messageOf(error)}.`);
    });
}
