import { basename, dirname, join, resolve } from "node:path";
import { Archive } from "../../backups/archive";
import { FolderStore } from "../../backups/folder";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import type { Admin } from "../../etcd/client/admin";
import type { DatabaseFacts } from "../../etcd/database/facts";
import { checkSnapshot, restoreSnapshot } from "../../etcd/database/restore";
import { otherOrigin } from "../../reconciler/act/snapshot-fitness";
import { WorkFolder } from "../../reconciler/act/work-folder";
import type { Backup } from "../../spec/parts/backup";
import type { Moment } from "../../spec/parts/moment";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { fetchBackup } from "../backup-source";
import { Exit, EXIT, misuse } from "../exit";
import { requireWritable } from "../files";
import { bytes, fromNow } from "../format";
import { counted } from "../../base/shown";
import { listStretches, described, ownSnapshots, type OwnSnapshots } from "../report/backups";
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
            location = await archive.save("manual", counting(), {
                warn: terminal.say.bind(terminal),
                bytes: database?.size,
            });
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
    const own = await listed(session, "Set `backup`, and run `pulumi up`");
    const snapshots = described(own);
    // A location is as long as a line, and must stay in one piece to be copied.
    const lines = snapshots.flatMap(({ takenAt, occasion, location }) => [
        `${takenAt.replace(/\.\d+/, "")}  ${occasion}, ${fromNow(takenAt)}`,
        `  ${location}`,
    ]);
    const stretches = await listStretches(own);
    if (stretches.length > 0) lines.push("", "With the changes between them, these can be restored:");
    lines.push(
        ...stretches.map(
            ({ from, to }) => `  ${from.time} to ${to.time}, revisions ${from.revision} to ${to.revision}`,
        ),
    );
    session.terminal.show({
        text: () => lines.join("\n") || "The store has no snapshot of this cluster.",
        json: { snapshots, stretches },
    });
    return EXIT.ok;
}

/** Takes the steps of a restore, on this machine, and then reads every key. */
export async function verify(session: Session, { from: given, at }: { from?: string; at?: Moment }): Promise<number> {
    const { kit, terminal, context } = session;
    const { version, identity, nodes } = kit.spec;
    const location =
        given ??
        (at === undefined ? described(await listed(session, "Pass a file to verify"))[0]?.location : undefined);
    if ((location ?? at) === undefined)
        throw new Error("The store has no snapshot of this cluster. Run `etcd-cluster snapshot save`.");
    const driver = nodes[0] && (await context.connections.loadDriver(nodes[0], kit.credentials).catch(() => undefined));
    driver?.close();

    const work = new WorkFolder();
    try {
        const folder = await work.renew();
        const { file, from, title, revision: reached } = await fetchBackup(session, { from: location, at }, folder);
        const { facts, keys } = await tryOut(session, file, folder, driver?.mirror).catch((error: unknown) => {
            throw error instanceof Diagnosis ? error : new Error(`${title} ${messageOf(error)}.`);
        });
        const [origin, revision] = [otherOrigin(from, facts, identity, nodes), String(reached ?? facts.revision)];
        const text = `${title} restores on etcd ${version}. It has ${counted(keys, "key")}, at revision ${revision}.`;
        terminal.show({
            text: () => (origin ? `${text}\nIt ${origin}.` : text),
            json: { location: from, keys, revision, isOfThisCluster: origin === undefined },
        });
        return EXIT.ok;
    } finally {
        await work.remove();
    }
}

async function tryOut(
    { kit, terminal }: Session,
    file: string,
    folder: string,
    mirror?: string,
): Promise<{ facts: DatabaseFacts; keys: number }> {
    const { version, timeouts } = kit.spec;
    const facts = await checkSnapshot(file, version);
    terminal.progress(`restoring it with etcd ${version}`);
    const url = "https://127.0.0.1:1";
    const member = { name: "scratch", peerUrl: url, clientUrl: url, version, mirror };
    await restoreSnapshot(facts, join(folder, "data"), { ...member, token: "scratch", revision: 0n });
    terminal.progress("starting etcd on it, and reading every key");
    const { withPrivateMember } = await import("../../etcd/database/private-member.js");
    let keys = 0;
    await withPrivateMember(join(folder, "data"), member, async (admin) => {
        keys = await readAll(admin, parseTimeouts(timeouts).join);
    });
    return { facts, keys };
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

function listed(session: Session, cure: string): Promise<OwnSnapshots> {
    return ownSnapshots(storeOf(session, cure), session.kit).catch((error: unknown) => {
        throw new Error(`The backup store cannot be listed: ${messageOf(error)}.`);
    });
}
