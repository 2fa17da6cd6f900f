// Moves databases: from a member to the backups, and from a file or a survivor to the seed of a new cluster.
import { mkdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { Archive } from "../backups/archive";
import type { Occasion } from "../backups/names";
import { fetchSource } from "../backups/source";
import { readDatabaseFacts } from "../etcd/bolt";
import { quotaOf, withDefaults } from "../etcd/defaults";
import { messageOf } from "../etcd/errors";
import { cacheFolder } from "../etcd/releases";
import { restoreSnapshot } from "../etcd/restore";
import { snapshotOfFile } from "../etcd/snapshot";
import { megabytes } from "../planner/sizes";
import type { Goal } from "./cluster";
import { SKIP_BACKUP } from "./overrides";
import type { Fleet, NodeLink } from "./fleet";
import { Fatal, type Voice } from "./world";

export class Recovery {
    /** By the cluster's token, so that the next run clears away what a killed one left. */
    private readonly folder: string;
    private planted: string | undefined;
    private readonly saved = new Set<Occasion>();

    constructor(
        private readonly fleet: Fleet,
        private readonly goal: Goal,
        private readonly voice: Voice,
        private readonly clusterId: () => string | undefined,
    ) {
        this.folder = join(cacheFolder(), `.work-${fleet.identity.token}`);
    }

    /** From etcd if it answers, and otherwise from the stopped member's file. */
    async backUp(link: NodeLink, occasion: Occasion, answers: boolean): Promise<void> {
        await this.save(link, occasion, async () =>
            answers ? (await link.admin()).snapshot() : checkedSnapshotOf(await this.databaseOf(link)),
        );
    }

    async appliedIndexOf(link: NodeLink): Promise<number> {
        return (await readDatabaseFacts(await this.databaseOf(link))).appliedIndex;
    }

    /** Checks the data, and puts it beside the seed's own. With no `source`, it comes from `restore.from`. */
    async plant(seed: NodeLink, source: NodeLink | undefined, key: string, revision: bigint): Promise<void> {
        const plan = JSON.stringify([seed.spec.id, source?.spec.id, key]);
        if (this.planted === plan) return;
        const { restore, backup, version, settings } = this.goal;
        const what = source ? `The database of ${source.spec.name}` : (restore?.from ?? "");
        const refuse = (error: unknown): never => {
            const cure = source ? "Fix that, or restore from a snapshot" : "Fix that, or correct `restore`";
            throw new Fatal(
                `${what} ${messageOf(error)}. No member's data was changed. ${cure}, and run \`pulumi up\`.`,
            );
        };

        const driver = await seed.driver();
        if (!driver.plant)
            throw new Fatal(`The driver of ${seed.spec.name} cannot restore. Give it a \`plant\` method.`);
        const file = source
            ? await this.databaseOf(source)
            : await fetchSource(restore?.from ?? "", backup, await this.scratch()).catch(refuse);
        const [{ size }, quota] = [await stat(file), quotaOf(withDefaults(settings, version))];
        if (size >= quota)
            refuse(`takes ${megabytes(size)}, and "quota-backend-bytes" in \`settings\` allows ${megabytes(quota)}`);
        const data = join(this.folder, "data");
        // The same request makes the same cluster, however often it is interrupted.
        const token = `${this.fleet.identity.token}-${key}`;
        await restoreSnapshot(file, data, { ...seed.spec, version, mirror: driver.mirror, token, revision }).catch(
            refuse,
        );
        // Only now is the file known to be sound.
        if (source) await this.save(source, "recovery", () => checkedSnapshotOf(file));
        await driver.plant(data, version).catch((error: unknown) => {
            throw new Fatal(
                `Could not copy the data to ${seed.spec.name}: ${messageOf(error)}. No member's data was changed. Fix that, and run \`pulumi up\`.`,
            );
        });
        this.planted = plan;
    }

    async cleanUp(): Promise<void> {
        await rm(this.folder, { recursive: true, force: true });
    }

    private async save(link: NodeLink, occasion: Occasion, take: () => Promise<AsyncIterable<Buffer>>): Promise<void> {
        const { backup, skipBackup, restore, upgradeFrom } = this.goal;
        if (!backup || skipBackup || this.saved.has(occasion)) return;
        try {
            const { token } = this.fleet.identity;
            const origin = { slug: "etcd", ...this.goal.origin, token, clusterId: this.clusterId() ?? "0" };
            const note = occasion === "upgrade" ? upgradeFrom : undefined;
            const options = { warn: this.voice.warn, inUse: restore?.from, note };
            const location = await new Archive(backup, origin).save(occasion, await take(), options);
            this.saved.add(occasion);
            this.voice.tell(`Saved a snapshot of ${link.spec.name} as ${location}`);
        } catch (error) {
            throw new Fatal(
                `The snapshot of ${link.spec.name} failed, so the ${occasion} was not made: ${messageOf(error)}. ` +
                    `Fix that and run again, or go on without one by setting ${SKIP_BACKUP}=true.`,
            );
        }
    }

    private async databaseOf(link: NodeLink): Promise<string> {
        const driver = await link.driver();
        if (!driver.fetchDatabase)
            throw new Fatal(
                `The driver of ${link.spec.name} cannot read its files. Give it a \`fetchDatabase\` method.`,
            );
        return driver.fetchDatabase(await this.scratch());
    }

    private async scratch(): Promise<string> {
        await this.cleanUp();
        await mkdir(this.folder, { recursive: true, mode: 0o700 });
        return join(this.folder, "db");
    }
}

/** A hash of our own would vouch for any bytes at all. */
async function checkedSnapshotOf(file: string): Promise<AsyncIterable<Buffer>> {
    await readDatabaseFacts(file).catch((error: unknown) =>
        Promise.reject(new Error(`its database ${messageOf(error)}`)),
    );
    return snapshotOfFile(file);
}
