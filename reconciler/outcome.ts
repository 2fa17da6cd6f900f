// How a run ends, as data. The front end words it, since only it knows which command the user should run next.
import type { End, Hold, Step, Wait } from "../planner/decisions";
import type { View } from "../planner/view";

/** The run could not do what the planner chose. */
export type Failed = { kind: "failed"; evidence: string } & (
    | { code: "gave-up"; decision: Step | Wait }
    | { code: "lock-timeout" | "unusable-store" | "snapshot-failed" | "unusable-source" | "unusable-survivor" }
    | { code: "copy-failed" | "unmarked" | "unusable-certificate" | "driver-lacks" | "cancelled" }
);

export type Outcome = (End | Failed) & {
    /** The cluster as the run last saw it. */
    view: View;
    /** By id, the last lines of the log of each node that failed. */
    logs: Partial<Record<string, string[]>>;
};

/** An action has failed in a way that trying again would not cure. The message is the outcome's evidence. */
export class Fatal extends Error {
    constructor(
        readonly code: Exclude<Failed["code"], "gave-up">,
        evidence: string,
    ) {
        super(evidence);
    }
}

/** A keeper is healthy, at work, held, or stopped by an outcome or by an error of its own. */
export type KeeperState = "healthy" | "repairing" | "error" | Hold | Exclude<Outcome, { kind: "done" }>["code"];
