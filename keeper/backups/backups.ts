// The duty `backup`: snapshots on the schedule, and the changes between them. It goes on beside the repairs, in every
// state in which a quorum serves. All that it must remember is in the names of the store's files.
import { Archive } from "../../backups/archive";
import type { ChangeLog } from "../../backups/changes/change-log";
import { isBase, type Base, parseName, type SnapshotName } from "../../backups/names";
import { periodOf } from "../../backups/retention";
import { Forbidden } from "../../backups/store";
import { digestOf } from "../../base/json";
import type { BackupPresence } from "../../reconciler/stored/keeper-records";
import type { Recorded } from "../../reconciler/stored/records";
import { markOf, type KeeperKit } from "../../spec/keeper-kit";
import type { Backup } from "../../spec/parts/backup";
import type { Lookout } from "../lookout";
import type { Metrics } from "../metrics";
import type { Reporter } from "../reporter";
import { pause } from "../../base/until";
import { Inspector, type Flaw } from "./inspector";
import { persist } from "./persist";
import { Recorder, type Position } from "./recorder";
import { takeSnapshot } from "./snapshots";

const ROUND_MS = 500;
const SURVEY_MS = 60_000;
/** A snapshot is named at most this long after its revision was read. */
const NAMING_MS = 70_000;
const FAULTS = {
    snapshots: "its snapshots fail",
    watch: "it cannot follow the changes",
    segments: "it cannot save the changes",
};

export class Backups {
    private readonly archive: Archive;
    private readonly mark: string;
    private readonly since = new Date().toISOString();
    private readonly faults = new Map<keyof typeof FAULTS, string>();
    /** What etcd has said at the last look. Undefined until one has found a quorum. */
    private stored: Recorded | undefined;
    /** The scheduled ones of this cluster, the newest first. */
    private snapshots: SnapshotName[] = [];
    private nextSurveyAt = 0;
    private inspector: Inspector | undefined;
    /** Changes cannot build on a snapshot from before this revision. */
    private brokenAt = 0;
    private recording: { recorder: Recorder; stopping: AbortController; ended: Promise<void> } | undefined;
    private mayDelete = true;

    constructor(
        private readonly kit: KeeperKit & { backup: Backup },
        private readonly lookout: Lookout,
        private readonly reporter: Reporter,
        private readonly metrics: Metrics,
    ) {
        const { spec, identity, status, backup } = kit;
        this.archive = new Archive(backup, { ...spec, token: identity.token, clusterId: status.clusterId ?? "" });
        this.mark = markOf(kit);
    }

    learn(stored: Recorded): void {
        this.stored = stored;
    }

    /** Returns once the signal is aborted. */
    async run(signal: AbortSignal): Promise<void> {
        signal.addEventListener("abort", () => this.recording?.stopping.abort());
        await persist(
            { signal, longestPauseMs: 20_000, report: this.report.bind(this, "snapshots") },
            async (hasWorked) => {
                await this.round(signal);
                hasWorked();
                await pause(ROUND_MS, signal);
            },
        );
        await this.stopRecording();
    }

    private async round(signal: AbortSignal): Promise<void> {
        const { stored, kit } = this;
        if (!stored) return;
        // Stop if the Cluster's `backup` has changed since this kit was made. Old settings could prune too much, or
        // skip encryption.
        const isOutdated =
            stored.spec?.hasEnded && digestOf({ ...stored.spec.backup }) !== digestOf({ ...kit.spec.backup });
        // Of several keepers, the one that started last makes the backups. So a new keeper need not wait for a killed
        // one's key to expire.
        const standsBy = stored.keepers?.some(({ backup }) => backup && !backup.fault && backup.since > this.since);
        if (isOutdated === true || standsBy) await this.stopRecording();
        if (isOutdated)
            throw new Error("the Cluster's `backup` has changed, and it has the old one. It needs a new kit");

        const records = kit.backup.continuous === true && !standsBy;
        const surveys = Date.now() >= this.nextSurveyAt || (records && !this.recording);
        if (surveys) await this.listSnapshots();
        if (records && !this.recording) await this.startRecording(signal);
        const isProven = this.snapshots.some(({ mark }) => mark === this.mark);
        if (!isProven || (!standsBy && this.isDue())) await this.snapshot(signal);
        if (!surveys) return;
        await this.inspect(signal);
        this.nextSurveyAt = Date.now() + SURVEY_MS;
    }

    /** The newest first. */
    private get bases(): Base[] {
        return this.snapshots.filter(isBase).sort((a, b) => b.revisions.low - a.revisions.low);
    }

    private isDue(): boolean {
        const { everyMinutes = 0, continuous } = this.kit.backup;
        const periodAt = (time: number): number => periodOf(time, everyMinutes * 60_000);
        // Only the current period counts. A snapshot dated later comes from a clock that was ahead.
        const hasRecent = this.snapshots.some(({ takenAt }) => periodAt(takenAt) === periodAt(Date.now()));
        return !hasRecent || (continuous === true && (this.bases[0]?.revisions.low ?? -1) < this.brokenAt);
    }

    private async listSnapshots(): Promise<void> {
        const { clusterId } = this.kit.status;
        this.snapshots = (await this.archive.list("scheduled")).filter((name) => name.clusterId === clusterId);
        this.metrics.setBackupTime("snapshot", this.snapshots[0]?.takenAt);
    }

    private async inspect(signal: AbortSignal): Promise<void> {
        const [base, saved] = [this.bases[0], this.recording?.recorder.saved];
        if (!base || !saved) return;
        this.inspector ??= new Inspector(await this.archive.changes(), (message) => {
            this.reporter.log({ level: "warning", event: "backup", message });
        });
        const flaw = await this.inspector.inspect(base.revisions.low, saved.last, signal);
        if (flaw) this.noteGap(flaw);
    }

    /** The end of the last segment, which may be before the newest snapshot. With no backup yet, the present. */
    private async positionIn(log: ChangeLog, signal: AbortSignal): Promise<Position> {
        for (const { revisions } of this.bases) {
            const last = (await log.list(revisions.low)).at(-1);
            if (last) return last;
        }
        const [oldest, until] = [this.bases.at(-1), Date.now()];
        if (oldest) return { last: oldest.revisions.low, until: oldest.takenAt - NAMING_MS };
        this.brokenAt = await this.lookout.withSource(signal, (source) => source.keys.revision());
        return { last: this.brokenAt, until };
    }

    private async startRecording(signal: AbortSignal): Promise<void> {
        const [log, stopping] = [await this.archive.changes(), new AbortController()];
        const position = await this.positionIn(log, signal);
        signal.throwIfAborted();
        const recorder = new Recorder(position, {
            log,
            lookout: this.lookout,
            recipients: this.kit.backup.encryptTo,
            signal: stopping.signal,
            report: this.report.bind(this),
            onSaved: ({ until }) => {
                this.metrics.setBackupTime("changes", until);
            },
            onLoss: this.noteGap.bind(this),
        });
        this.recording = { recorder, stopping, ended: recorder.run() };
    }

    private async stopRecording(): Promise<void> {
        this.recording?.stopping.abort();
        await this.recording?.ended;
        this.recording = undefined;
        this.metrics.setBackupTime("changes", undefined);
    }

    private noteGap({ last, cause }: Flaw): void {
        if (last <= this.brokenAt) return;
        this.brokenAt = last;
        this.reporter.gap(`The continuous backup has a gap: ${cause}. It goes on from a new snapshot.`);
    }

    private async snapshot(signal: AbortSignal): Promise<void> {
        const { archive, reporter, mark } = this;
        const setting = { mark, isBase: this.kit.backup.continuous === true, signal };
        const location = await this.lookout.withSource(signal, (source) => takeSnapshot(source, archive, setting));
        reporter.log({ level: "info", event: "backup", message: `Saved a snapshot as ${location}` });
        this.snapshots = [parseName(location) ?? [], this.snapshots].flat();
        this.metrics.setBackupTime("snapshot", this.snapshots[0]?.takenAt);
        this.report("snapshots", undefined);
        await archive.prune(location, {
            warn: (line, error) => {
                // A login that cannot delete is a choice, and is told once.
                const isChoice = error instanceof Forbidden;
                if (!isChoice) reporter.log({ level: "warning", event: "backup", message: line });
                else if (this.mayDelete)
                    reporter.log({
                        level: "info",
                        event: "backup",
                        message: "It may not delete, so old backups stay.",
                    });
                this.mayDelete = !isChoice;
            },
        });
    }

    private report(part: keyof typeof FAULTS, fault: string | undefined): void {
        if (fault === undefined) this.faults.delete(part);
        else this.faults.set(part, `${FAULTS[part]}: ${fault}`);
        const presence: BackupPresence = {
            since: this.since,
            proof: this.snapshots.findLast(({ mark }) => mark === this.mark)?.name,
            fault: [...this.faults.values()].sort().join("; and ") || undefined,
        };
        this.reporter.backup(presence);
    }
}
