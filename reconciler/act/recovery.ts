// Moves databases: from a member to the backups, and from a file or a survivor to the seed of a new cluster.
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Archive } from "../../backups/archive";
import type { Occasion } from "../../backups/names";
import { fetchSource } from "../../backups/source";
import { readDatabaseFacts, type DatabaseFacts } from "../../etcd/database/bolt";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import { messageOf } from "../../base/errors";
import { checkSnapshot, restoreSnapshot } from "../../etcd/database/restore";
import { snapshotOfFile } from "../../etcd/database/snapshot";
import { megabytes } from "../../base/sizes";
import type { Revocation } from "../../planner/types";
import type { Goal } from "../run/job";
import { SKIP_BACKUP } from "../../dynamic-providers/words/overrides";
import type { Fleet, NodeLink } from "../run/fleet";
import { deletedAgain, needsUpdate, undeclaredUsers, updateAccess, type SeedAccess } from "./seed-access";
import { otherOrigin, refuseLockOut, refuseOtherOrigin } from "./snapshot-fitness";
import { WorkFolder } from "./work-folder";
import { Fatal, type Voice } from "../run/world";

export interface Planting {
    seed: NodeLink;
    /** With none, the data comes from `restore.from`. */
    source?: NodeLink;
    key: string;
    revoked: Revocation[];
    /** The old cluster has had users. */
    isInUse: boolean;
    /** Undefined if the old cluster does not serve. */
    serving?: { revision: bigint; auth?: boolean };
}

export class Recovery {
    private readonly folder = new WorkFolder();
    private planted: string | undefined;
    private readonly saved = new Set<Occasion>();

    constructor(
        private readonly fleet: Fleet,
        private readonly goal: Goal,
        private readonly voice: Voice,
        private readonly clusterId: () => string | undefined,
    ) {}

    /** From etcd if it answers, and otherwise from the stopped member's file. */
    async backUp(link: NodeLink, occasion: Occasion, answers: boolean): Promise<void> {
        await this.save(link, occasion, async () =>
            answers ? (await link.admin()).snapshot() : checkedSnapshotOf(await this.databaseOf(link)),
        );
    }

    async appliedIndexOf(link: NodeLink): Promise<number> {
        return (await readDatabaseFacts(await this.databaseOf(link))).appliedIndex;
    }

    /** Checks the data, and puts it beside the seed's own. */
    async plant(planting: Planting): Promise<void> {
        const { seed, source, key } = planting;
        const plan = JSON.stringify([seed.spec.id, source?.spec.id, key]);
        if (this.planted === plan) return;
        const { restore, backup, version, settings } = this.goal;
        const from = restore?.from ?? "";
        const refuse = (error: unknown): never => {
            const what = source ? `The database of ${source.spec.name}` : from;
            const cure = source ? "Fix that, or restore from a snapshot" : "Fix that, or correct `restore`";
            throw new Fatal(
                `${what} ${messageOf(error)}. No member's data was changed. ${cure}, and run \`pulumi up\`.`,
            );
        };

        if (!source && restore?.unreadable) refuse(restore.unreadable);
        const driver = await seed.driver();
        if (!driver.plant)
            throw new Fatal(`The driver of ${seed.spec.name} cannot restore. Give it a \`plant\` method.`);
        const limit = quotaOf(withDefaults(settings, version));
        const scratch = await this.scratch();
        const file = source
            ? await this.databaseOf(source, scratch)
            : await fetchSource({ from, backup, limit }, scratch).catch(refuse);
        const { size } = await stat(file);
        if (size >= limit)
            refuse(`takes ${megabytes(size)}, and "quota-backend-bytes" in \`settings\` allows ${megabytes(limit)}`);
        const data = join(dirname(scratch), "data");
        await this.makeDataFolder(file, data, planting, driver.mirror).catch(refuse);
        // Only now is the file known to be sound.
        if (source) await this.save(source, "recovery", () => checkedSnapshotOf(file));
        await driver.plant(data, version).catch((error: unknown) => {
            throw new Fatal(
                `Could not copy the data to ${seed.spec.name}: ${messageOf(error)}. No member's data was changed. Fix that, and run \`pulumi up\`.`,
            );
        });
        this.planted = plan;
    }

    cleanUp(): Promise<void> {
        return this.folder.remove();
    }

    /** Errors are words that follow the file's name. */
    private async makeDataFolder(file: string, data: string, planting: Planting, mirror?: string): Promise<void> {
        const { seed, source, key, serving } = planting;
        const { identity } = this.fleet;
        const { version } = this.goal;
        const facts = await checkSnapshot(file, version);
        const access = this.accessFor(planting);
        refuseLockOut(facts, identity, this.goal.auth);
        if (!source) this.checkOrigin(facts, planting, access);

        const founder = { ...seed.spec, version, mirror };
        // The same request makes the same cluster, however often it is interrupted.
        await restoreSnapshot(file, data, {
            ...founder,
            token: `${identity.token}-${key}`,
            revision: serving?.revision ?? 0n,
        });
        if (!needsUpdate(facts, access)) return;
        const { withPrivateMember } = await import("../../etcd/database/private-member.js");
        await withPrivateMember(data, founder, (admin) => updateAccess(admin, access, identity));
        const deleted = deletedAgain(facts, access);
        if (deleted.length > 0) this.voice.tell(`Left out, since this stack has deleted them: ${deleted.join(", ")}.`);
    }

    private accessFor({ source, revoked, serving, isInUse }: Planting): SeedAccess {
        const { auth, wasAuthOn, access } = this.goal;
        // Only `auth: false` turns it off.
        const staysOn = (serving?.auth ?? wasAuthOn) === true || undefined;
        const restore = isInUse ? "restore" : "first-restore";
        return {
            users: [],
            roles: [],
            ...access,
            auth: auth ?? staysOn,
            revoked,
            origin: source ? "survivor" : restore,
        };
    }

    private checkOrigin(facts: DatabaseFacts, { serving, isInUse }: Planting, access: SeedAccess): void {
        const { from = "", fromAnotherCluster } = this.goal.restore ?? {};
        const nodes = this.fleet.links.map(({ spec }) => spec);
        const origin = otherOrigin(from, facts, this.fleet.identity, nodes);
        if (serving && isInUse && !fromAnotherCluster) refuseOtherOrigin(origin);
        const users = origin === undefined ? [] : undeclaredUsers(facts, access);
        if (users.length > 0) {
            this.voice.warn(
                `These users come along from ${from}, with their passwords and rights: ${users.join(", ")}. ` +
                    "Delete those that do not belong here with `etcdctl user delete`.",
            );
        }
    }

    private async save(link: NodeLink, occasion: Occasion, take: () => Promise<AsyncIterable<Buffer>>): Promise<void> {
        const { lastResort, skipBackup, restore, notes } = this.goal;
        const backup = this.goal.backup ?? (occasion === "destroy" && lastResort !== "refuse" ? lastResort : undefined);
        if (!backup || (skipBackup && occasion !== "initial") || this.saved.has(occasion)) return;
        try {
            const { token } = this.fleet.identity;
            const origin = { slug: "etcd", ...this.goal.origin, token, clusterId: this.clusterId() ?? "0" };
            const options = { warn: this.voice.warn, inUse: restore?.from, note: notes?.[occasion] };
            const location = await new Archive(backup, origin).save(occasion, await take(), options);
            this.saved.add(occasion);
            this.voice.tell(`Saved a snapshot of ${link.spec.name} as ${location}`);
        } catch (error) {
            throw new Fatal(
                occasion === "initial"
                    ? `\`backup\` cannot be used: ${messageOf(error)}. Correct it, and run \`pulumi up\`.`
                    : `The snapshot of ${link.spec.name} failed, so the ${occasion} was not made: ${messageOf(error)}. ` +
                          `Fix that and run again, or go on without one by setting ${SKIP_BACKUP}=true.`,
            );
        }
    }

    private async databaseOf(link: NodeLink, scratch?: string): Promise<string> {
        const driver = await link.driver();
        if (!driver.fetchDatabase)
            throw new Fatal(
                `The driver of ${link.spec.name} cannot read its files. Give it a \`fetchDatabase\` method.`,
            );
        return driver.fetchDatabase(scratch ?? (await this.scratch()));
    }

    private async scratch(): Promise<string> {
        return join(await this.folder.renew(), "db");
    }
}

/** We append the checksum ourselves, so it cannot reveal damage. Check the database first. */
async function checkedSnapshotOf(file: string): Promise<AsyncIterable<Buffer>> {
    await readDatabaseFacts(file).catch((error: unknown) =>
        Promise.reject(new Error(`its database ${messageOf(error)}`)),
    );
    return snapshotOfFile(file);
}
