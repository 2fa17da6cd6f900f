// Reads a member's database, and saves it in the backups.
import { join } from "node:path";
import { Archive } from "../../backups/archive";
import type { Occasion } from "../../backups/names";
import { messageOf } from "../../base/errors";
import { readDatabaseFacts, readAppliedIndex } from "../../etcd/database/facts";
import { snapshotOfFile } from "../../etcd/database/snapshot";
import { speaker } from "../context";
import { Fatal } from "../outcome";
import type { NodeLink } from "../run/fleet";
import type { Job } from "../run/job";
import { lastSnapshotStore } from "./last-snapshots";
import { noteOf } from "./restore-request";
import { WorkFolder } from "./work-folder";

export class Snapshots {
    private readonly folder = new WorkFolder();
    private readonly saved = new Set<Occasion>();

    constructor(
        private readonly job: Job,
        private readonly clusterId: () => string | undefined,
    ) {}

    /** Takes the snapshot from etcd if the member answers, and otherwise from the stopped member's file. */
    async backUp(link: NodeLink, occasion: Occasion, answers: boolean): Promise<void> {
        await this.save(link, occasion, async () =>
            answers ? (await link.admin()).snapshot() : checkedSnapshotOf(await this.databaseOf(link)),
        );
    }

    async appliedIndexOf(link: NodeLink): Promise<number> {
        return readAppliedIndex(await this.databaseOf(link));
    }

    /** For a stopped member whose database is already on this machine. */
    async backUpFile(link: NodeLink, occasion: Occasion, file: string): Promise<void> {
        await this.save(link, occasion, () => checkedSnapshotOf(file));
    }

    cleanUp(): Promise<void> {
        return this.folder.remove();
    }

    private async save(link: NodeLink, occasion: Occasion, take: () => Promise<AsyncIterable<Buffer>>): Promise<void> {
        const { spec, status, context, desired, restore } = this.job;
        const isLastResort = occasion === "destroy" && desired.ifKeysAtEnd === "save";
        const backup = spec.backup ?? (isLastResort ? lastSnapshotStore() : undefined);
        if (!backup || (context.skipBackup && occasion !== "initial") || this.saved.has(occasion)) return;
        try {
            const { slug, stack, identity } = spec;
            const origin = { slug, stack, token: identity.token, clusterId: this.clusterId() ?? "0" };
            const notes: Partial<Record<Occasion, string>> = {
                upgrade: status.applied?.version,
                destroy: spec.restore && noteOf(spec.restore),
            };
            const options = { warn: speaker(context, "warning"), inUse: restore?.from, note: notes[occasion] };
            const location = await new Archive(backup, origin).save(occasion, await take(), options);
            this.saved.add(occasion);
            speaker(context, "info")(`Saved a snapshot of ${link.spec.name} as ${location}`);
        } catch (error) {
            if (occasion === "initial")
                throw new Fatal("unusable-store", `\`backup\` cannot be used: ${messageOf(error)}`);
            throw new Fatal(
                "snapshot-failed",
                `The snapshot of ${link.spec.name} failed, so the ${occasion} was not made: ${link.explain(error)}`,
            );
        }
    }

    async databaseOf(link: NodeLink, scratch?: string): Promise<string> {
        const driver = await link.driver();
        if (!driver.fetchDatabase)
            throw new Fatal(
                "driver-lacks",
                `The driver of ${link.spec.name} cannot read its files. Add a \`fetchDatabase\` method to it`,
            );
        return driver.fetchDatabase(scratch ?? (await this.scratch()));
    }

    /** A path in a new, empty folder. The previous folder is deleted. */
    async scratch(): Promise<string> {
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
