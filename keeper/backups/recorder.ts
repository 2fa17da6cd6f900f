// Follows every change of the cluster, and saves them as segments. What it has not saved, etcd still has, so it may be
// killed at any point.
import type { ChangeLog } from "../../backups/changes/change-log";
import { rangeText } from "../../backups/changes/chain";
import type { Span } from "../../backups/changes/segment";
import type { Admin } from "../../etcd/client/admin";
import { Compacted } from "../../etcd/client/watch";
import type { Lookout } from "../lookout";
import { pause } from "../../base/until";
import type { Flaw } from "./inspector";
import { LeaseLengths } from "./lease-lengths";
import { linesIn, Unrecordable, type Line } from "./lines";
import { persist } from "./persist";
import { Timeline } from "./timeline";

const READING_MS = 1000;
const SAVE_MS = 2000;
/** While nothing changes, an empty segment this often shows that nothing has. */
const HEARTBEAT_MS = 15_000;
const SEGMENT_BYTES = 4 * 2 ** 20;
/** While the store is down it stops reading here, and relies on etcd's history. */
const MOST_HELD_BYTES = 8 * 2 ** 20;
const STALL_MS = 60_000;
const POLL_MS = 50;

export type Position = Pick<Span, "last" | "until">;

export interface RecorderSetting {
    lookout: Lookout;
    log: ChangeLog;
    recipients: string[] | undefined;
    signal: AbortSignal;
    report: (part: "watch" | "segments", fault: string | undefined) => void;
    onSaved: (position: Position) => void;
    onLoss: (lost: Flaw) => void;
}

export class Recorder {
    private readonly timeline = new Timeline();
    private readonly leases: LeaseLengths;
    private readonly held: Line[] = [];
    private heldBytes = 0;
    private seen: number;

    constructor(
        /** How far the store is. */
        public saved: Position,
        private readonly setting: RecorderSetting,
    ) {
        this.seen = saved.last;
        this.timeline.add({ revision: saved.last, askedAt: saved.until, answeredAt: Date.now() });
        this.leases = new LeaseLengths(setting.lookout);
    }

    /** Returns once the signal is aborted, after trying to save one last segment. */
    async run(): Promise<void> {
        const { lookout, signal, report } = this.setting;
        await Promise.all([
            persist({ signal, longestPauseMs: 2000, report: report.bind(undefined, "watch") }, (hasWorked) =>
                lookout.withSource(signal, (source, ended) => this.follow(source, ended, hasWorked)),
            ),
            persist({ signal, longestPauseMs: 5000, report: report.bind(undefined, "segments") }, async () => {
                const due = performance.now() + SAVE_MS;
                await this.save(HEARTBEAT_MS);
                while (!signal.aborted && performance.now() < due && this.heldBytes < SEGMENT_BYTES)
                    await pause(Math.min(4 * POLL_MS, due - performance.now()), signal);
            }),
        ]);
        await this.save(1).catch(() => undefined);
    }

    private async follow(source: Admin, ended: AbortSignal, hasWorked: () => void): Promise<void> {
        try {
            await Promise.race([this.watch(source, ended), this.keepTime(source, ended, hasWorked)]);
        } catch (error) {
            if (!(error instanceof Compacted || error instanceof Unrecordable)) throw error;
            const present = await this.read(source);
            const cause = `it lacks ${rangeText({ first: this.seen + 1, last: present })}, since ${error.message}`;
            if (present > this.seen) this.setting.onLoss({ last: present, cause });
            this.seen = present;
        }
    }

    /**
     * Watches from the last revision already seen, not from the next. If etcd had compacted at exactly the next one,
     * the watch would silently omit its deletes.
     */
    private async watch(source: Admin, ended: AbortSignal): Promise<void> {
        const boundsOf = (revision: number): Record<"after" | "by", number> =>
            this.timeline.boundsOf(revision, Date.now());
        for await (const lines of linesIn(source.keys.watch(this.seen), this.seen, boundsOf)) {
            if (ended.aborted) return;
            for (const line of lines) {
                this.held.push(line);
                this.heldBytes += line.text.length;
                this.seen = line.revision;
            }
            while (this.heldBytes > MOST_HELD_BYTES && !(ended.aborted as boolean)) await pause(POLL_MS, ended);
        }
    }

    /** A member that is cut off keeps its watches open and silent, but fails these readings. */
    private async keepTime(source: Admin, ended: AbortSignal, hasWorked: () => void): Promise<void> {
        let progress = { seen: this.seen, at: performance.now() };
        while (!ended.aborted) {
            const present = await this.read(source);
            if (this.seen >= present || this.seen > progress.seen || this.heldBytes > MOST_HELD_BYTES) {
                progress = { seen: this.seen, at: performance.now() };
                hasWorked();
            } else if (performance.now() - progress.at > STALL_MS)
                throw new Error(`the watch has brought nothing for ${STALL_MS / 1000} s`);
            await pause(READING_MS, ended);
        }
    }

    private async read(source: Admin): Promise<number> {
        const [seen, askedAt] = [this.seen, Date.now()];
        const revision = await source.keys.revision();
        if (revision < seen) {
            throw new Error(
                `${this.setting.log.location} reaches revision ${seen}, and the cluster is only at ${revision}. ` +
                    "Those are the changes of an earlier cluster with the same id. Move them and their snapshots away",
            );
        }
        this.timeline.add({ revision, askedAt, answeredAt: Date.now() });
        return revision;
    }

    /** Saves the oldest lines that it holds. With none, it saves an empty segment if that is `quietMs` newer than the last. */
    private async save(quietMs: number): Promise<void> {
        const { log, recipients, onSaved } = this.setting;
        const first = this.held[0]?.revision ?? this.seen + 1;
        let bytes = 0;
        const end = this.held.findIndex(({ revision, text }, index) => {
            if (revision !== first + index || bytes >= SEGMENT_BYTES) return true;
            bytes += text.length;
            return false;
        });
        const lines = this.held.slice(0, end < 0 ? undefined : end);
        const last = first + lines.length - 1;
        const until = this.timeline.completeUntil(last);
        if (lines.length === 0 && until - this.saved.until < quietMs) return;

        const leases = await this.leases.of(lines.flatMap((line) => line.leases));
        await log.append({ first, last, until, leases, lines: lines.map(({ text }) => text) }, recipients);
        this.leases.wereSaved();
        this.held.splice(0, lines.length);
        this.heldBytes -= bytes;
        this.timeline.forgetUpTo(last);
        onSaved((this.saved = { last, until }));
    }
}
