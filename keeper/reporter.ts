// Tells of what a keeper decides: in its log, its metrics, its key in etcd, and its platform's events.
import { hostname } from "node:os";
import { messageOf } from "../base/errors";
import type { NodeEvent } from "../drivers/driver";
import type { KeeperState } from "../reconciler/outcome";
import type { Deed } from "../reconciler/stored/keeper-records";
import type { KeeperKit } from "../spec/keeper-kit";
import type { Lookout } from "./lookout";
import type { Metrics } from "./metrics";
import { Beacon } from "./presence";
import type { Condition } from "./words";

export interface LogEntry extends Partial<Record<"state" | "step" | "repair" | "member" | "result", string>> {
    level: "info" | "warning";
    event: "start" | "state" | "step" | "repair" | "note" | "stop";
    message: string;
}

/** What lasts whatever the keeper is doing. */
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
    private readonly beacon: Beacon;
    private present: { state: string; since: number; isPosted: boolean } | undefined;
    private standing: Standing = { givenUp: 0, faults: [] };
    private lastStep = "";

    constructor(
        private readonly kit: KeeperKit,
        private readonly lookout: Lookout,
        private readonly metrics: Metrics,
        private readonly write: (line: string) => void,
    ) {
        this.beacon = new Beacon(lookout);
    }

    log(entry: LogEntry): void {
        const { name: keeper, status } = this.kit;
        this.write(JSON.stringify({ time: new Date().toISOString(), keeper, clusterId: status.clusterId, ...entry }));
    }

    /** A message may quote numbers that keep changing, so only a new state is logged. */
    state(condition: Condition, standing: Standing = this.standing): void {
        const { givenUp, faults } = standing;
        const { name, revision } = this.kit;
        const { state, message } = condition;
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
        this.beacon.show({ name, host: hostname(), revision, state, message, faults });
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

    private post(event: NodeEvent, node?: string): void {
        this.lookout.post(event, node).catch((error: unknown) => {
            this.log({ level: "warning", event: "note", message: `Could not post an event: ${messageOf(error)}.` });
        });
    }
}
