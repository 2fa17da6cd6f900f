// Brings a snapshot, or a survivor's database, to the seed of a new cluster.
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fetchSource } from "../../backups/source";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { megabytes } from "../../base/sizes";
import type { DatabaseFacts } from "../../etcd/database/facts";
import { checkSnapshot, restoreSnapshot } from "../../etcd/database/restore";
import type { Revocation } from "../../spec/status";
import { speaker } from "../context";
import { Fatal } from "../outcome";
import type { Fleet, NodeLink } from "../run/fleet";
import type { Job } from "../run/job";
import { sourceOf, subjectOf } from "./restore-request";
import { deletedAgain, needsUpdate, undeclaredUsers, updateAccess, type SeedAccess } from "./seed-access";
import { otherOrigin, refuseLockOut, refuseOtherOrigin } from "./snapshot-fitness";
import type { Snapshots } from "./snapshots";

export interface Planting {
    seed: NodeLink;
    /** The survivor to recover from. If unset, the data comes from `restore.from`. */
    source?: NodeLink;
    key: string;
    revoked: Revocation[];
    /** The old cluster has had users. */
    isInUse: boolean;
    /** Undefined if the old cluster does not serve. */
    serving?: { revision: bigint; auth?: boolean };
    /** Called while etcdutl is at work, and this process is idle. */
    whileRestoring(): void;
}

export class Seeding {
    private planted: string | undefined;

    constructor(
        private readonly fleet: Fleet,
        private readonly job: Job,
        private readonly snapshots: Snapshots,
    ) {}

    /** Checks the data, and puts it beside the seed's own. */
    async plant(planting: Planting): Promise<void> {
        const { seed, source, key } = planting;
        const plan = JSON.stringify([seed.spec.id, source?.spec.id, key]);
        if (this.planted === plan) return;
        const { restore, spec, desired } = this.job;
        const { version } = spec;
        const from = restore?.at === undefined ? (restore?.from ?? "") : `${subjectOf(restore)}, which`;
        const refuse = (error: unknown): never => {
            const what = source ? `The database of ${source.spec.name}` : from;
            // A diagnosis, such as a failed download of etcdutl, is a whole message and not about the file.
            const why =
                error instanceof Diagnosis ? `was not restored: ${error.message.replace(/\.$/, "")}` : messageOf(error);
            throw new Fatal(source ? "unusable-survivor" : "unusable-source", `${what} ${why}`);
        };

        if (!source && restore?.unreadable) refuse(restore.unreadable);
        const driver = await seed.driver();
        if (!driver.plant)
            throw new Fatal(
                "driver-lacks",
                `The driver of ${seed.spec.name} cannot restore. Add a \`plant\` method to it`,
            );
        const limit = desired.quota;
        const scratch = await this.snapshots.scratch();
        const file = source
            ? await this.snapshots.databaseOf(source, scratch)
            : await this.fetchRequested(scratch).catch(refuse);
        const { size } = await stat(file);
        if (size >= limit)
            refuse(
                `takes ${megabytes(size)}, and "quota-backend-bytes" in \`settings\` allows ${megabytes(limit)}. Raise that setting`,
            );
        const data = join(dirname(scratch), "data");
        await this.makeDataFolder(file, data, planting, driver.mirror).catch(refuse);
        // Only now is the file known to be sound.
        if (source) await this.snapshots.backUpFile(source, "recovery", file);
        await driver.plant(data, version).catch((error: unknown) => {
            throw new Fatal("copy-failed", `Could not copy the data to ${seed.spec.name}: ${seed.explain(error)}`);
        });
        this.planted = plan;
    }

    private async fetchRequested(scratch: string): Promise<string> {
        const { restore, spec, desired, context } = this.job;
        if (!restore) throw new Error("was not asked for");
        const source = await sourceOf(restore, spec.backup, desired.quota);
        if (restore.revision === undefined) return fetchSource(source, scratch);
        speaker(context, "info")(`Restoring ${restore.to ?? ""}.`);
        return (await import("../../backups/changes/replay.js")).replay(source, restore.revision, scratch);
    }

    /** An error's message completes a sentence that begins with the file's name. */
    private async makeDataFolder(file: string, data: string, planting: Planting, mirror?: string): Promise<void> {
        const { seed, source, key, serving } = planting;
        const { identity } = this.fleet;
        const { version, auth } = this.job.spec;
        const facts = await checkSnapshot(file, version);
        const access = this.accessFor(planting);
        refuseLockOut(facts, identity, auth);
        if (!source) this.checkOrigin(facts, planting, access);

        const founder = { ...seed.spec, version, mirror };
        // The same request makes the same cluster, however often it is interrupted.
        const restoring = restoreSnapshot(facts, data, {
            ...founder,
            token: `${identity.token}-${key}`,
            revision: serving?.revision ?? 0n,
        });
        planting.whileRestoring();
        await restoring;
        if (!needsUpdate(facts, access)) return;
        const { withPrivateMember } = await import("../../etcd/database/private-member.js");
        await withPrivateMember(data, founder, (admin) => updateAccess(admin, facts, access, identity));
        const deleted = deletedAgain(facts, access);
        if (deleted.length > 0)
            speaker(this.job.context, "info")(`Left out, since this stack has deleted them: ${deleted.join(", ")}.`);
    }

    private accessFor({ source, revoked, serving, isInUse }: Planting): SeedAccess {
        const { auth, declared } = this.job.spec;
        // If the old cluster had auth on, only `auth: false` turns it off.
        const staysOn = (serving?.auth ?? this.job.status.isAuthOn) === true || undefined;
        const restore = isInUse ? "restore" : "first-restore";
        return {
            users: [],
            roles: [],
            ...declared,
            auth: auth ?? staysOn,
            revoked,
            origin: source ? "survivor" : restore,
        };
    }

    private checkOrigin(facts: DatabaseFacts, { serving, isInUse }: Planting, access: SeedAccess): void {
        const { from = "", fromAnotherCluster } = this.job.restore ?? {};
        const nodes = this.fleet.links.map(({ spec }) => spec);
        const origin = otherOrigin(from, facts, this.fleet.identity, nodes);
        if (serving && isInUse && !fromAnotherCluster) refuseOtherOrigin(origin);
        const users = origin === undefined ? [] : undeclaredUsers(facts, access);
        const warn = speaker(this.job.context, "warning");
        if (users.length > 0) {
            warn(
                `These users are restored from ${from} too, with their passwords and rights: ${users.join(", ")}. ` +
                    "Delete those that do not belong here with `etcdctl user delete`.",
            );
        }
    }
}
