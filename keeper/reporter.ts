// Tells of what a keeper decides: in its log, its metrics, its key in etcd, and its platform's events.
import { hostname } from "node:os";
import { messageOf } from "../base/errors";
import type { NodeEvent } from "../drivers/driver";
import type { KeeperState } from "../reconciler/outcome";
import type { BackupPresence, Deed } from "../reconciler/stored/keeper-records";
import type { KeeperKit } from "../spec/keeper-kit";
import type { Lookout } from "./lookout";
import type { Metrics } from "./metrics";
import { PresenceKey } from "./presence";
import type { Condition } from "./words";

export interface LogEntry extends Partial<Record<"state" | "step" | "repair" | "member" | "result", string>> {
    level: "info" | "warning";
    event: "start" | "state" | "step" | "repair" | "backup" | "note" | "stop";
    message: string;
}

/** The problems that are reported beside any state. */
interface Standing {
    givenUp: number;
    faults: string[];
}

/** States that need nobody's attention. A run of the stack passes through `new-spec` and `unfinished-run`. */
const CALM: KeeperState[] = ["healthy", "repairing", "paused", "new-spec", "unfinished-run"];
/** A pod that restarts by itself is worth no warning among the events. */
const WARN_AFTER_MS = 60_000;
const EVENT_REASONS = { done: "Repaired", failed: "RepairFailed", left: "RepairLeft" };

export class Reporter {
    private readonly beacon: PresenceKey;
    private present: { state: string; since: number; isPosted: boolean } | undefined;
    private standing: Standing = { givenUp: 0, faults: [] };
    private condition: Condition | undefined;
    private backups: BackupPresence | undefined;
    private lastStep = "";

    constructor(
        private readonly kit: KeeperKit,
        private readonly lookout: Lookout,
        private readonly metrics: Metrics,
        private readonly write: (line: string) => void,
    ) {
        this.beacon = new PresenceKey(lookout);
    }

    log(entry: LogEntry): void {
        const { name: keeper, status } = this.kit;
        this.write(JSON.stringify({ time: new Date().toISOString(), keeper, clusterId: status.clusterId, ...entry }));
    }

    /** A message may quote numbers that keep changing, so only a new state is logged. */
    state(condition: Condition, standing: Standing = this.standing): void {
        const { givenUp, faults } = standing;
        const { state, message } = (this.condition = condition);
        const isWarning = !CALM.includes(state);
        if (state !== this.present?.state) {
            this.present = { state, since: performance.now(), isPosted: false };
            if (state !== "repairing")
                this.log({ level: isWarning ? "warning" : "info", event: "state", ...condition });
        }
        if (isWarning && !this.present.isPosted && performance.now() - this.present.since > WARN_AFTER_MS) {
            this.present.isPosted = true;
            this.post({ reason: "KeeperCannotHeal", message: `${state}: ${message}`, isWarning });
        }
        for (const fault of faults.filter((each) => !this.standing.faults.includes(each)))
            this.log({ level: "warning", event: "note", message: `It runs, but ${fault}.` });
        this.standing = standing;
        this.metrics.setState(state, givenUp);
        this.show();
    }

    backup(now: BackupPresence): void {
        // A fault may quote a file's name, which has a new time at each try.
        const gistOf = ({ proof, fault }: Partial<BackupPresence> = {}): string[] => [
            proof ?? "",
            fault?.replace(/\d+/g, "") ?? "",
        ];
        const [before, after] = [gistOf(this.backups), gistOf(now)];
        if (this.backups && before.join() === after.join()) return;
        this.backups = now;
        if (before[1] !== after[1]) {
            const message = now.fault ? `It runs, but ${now.fault}.` : "Its backups work again.";
            this.log({ level: now.fault ? "warning" : "info", event: "backup", message });
            if (now.fault) this.post({ reason: "BackupFailing", message, isWarning: true });
        }
        this.metrics.setBackupFailing(now.fault !== undefined);
        this.show();
    }

    gap(message: string): void {
        this.log({ level: "warning", event: "backup", message });
        this.post({ reason: "BackupGap", message, isWarning: true });
        this.metrics.countGap();
    }

    /** A step that is tried again is told once. */
    step(step: string, message: string, node?: { id: string; name: string }): void {
        if (message === this.lastStep) return;
        this.lastStep = message;
        this.log({ level: "info", event: "step", step, member: node?.name, message });
        this.post({ reason: "Repairing", message, isWarning: false }, node?.id);
    }

    deed(deed: Deed, node: string): void {
        const { repair, member, result, reason } = deed;
        const message = `${repair} ${member}: ${[result, reason].filter(Boolean).join(". ")}`;
        const isWarning = result === "failed";
        this.lastStep = "";
        this.log({ level: isWarning ? "warning" : "info", event: "repair", repair, member, result, message });
        this.post({ reason: EVENT_REASONS[result], message, isWarning }, node);
        this.metrics.count(deed);
    }

    close(): Promise<void> {
        return this.beacon.close();
    }

    private show(): void {
        const { kit, condition, standing, backups: backup } = this;
        const faults = [...standing.faults, ...(backup?.fault ? [backup.fault] : [])];
        if (condition)
            this.beacon.show({
                name: kit.name,
                host: hostname(),
                revision: kit.revision,
                ...condition,
                faults,
                backup,
            });
    }

    private post(event: NodeEvent, node?: string): void {
        this.lookout.post(event, node).catch((error: unknown) => {
            this.log({ level: "warning", event: "note", message: `Could not post an event: ${messageOf(error)}.` });
        });
    }
}
