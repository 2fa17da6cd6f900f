// What the planner can answer. Each file under rules/ adds its own steps and actions to the two interfaces here.
import type { Member } from "./observed";

export interface OnNode {
    node: string;
}

export interface OnMember extends OnNode {
    memberId: string;
}

/** The arguments of each kind of step. A step is what the loop does between two observations. */
export interface Steps {
    /** With `refresh`, the node starts on the desired version and settings, not on those in its ticket. */
    start: OnNode & { refresh: boolean };
}

/** The arguments of each kind of action. A run can be killed between any two actions, so their order in a step matters. */
export interface Actions {
    /** `queued` are the new nodes that will start after it. Their platform may begin to place them. */
    start: OnNode & { version: string; queued?: string[] };
    stop: OnNode;
}

export type Step<Kind extends keyof Steps = keyof Steps> = { [Each in Kind]: { kind: Each } & Steps[Each] }[Kind];

export type Action<Kind extends keyof Actions = keyof Actions> = { [Each in Kind]: { do: Each } & Actions[Each] }[Kind];

/** waits.ts says what each is for, and how long it may last. */
export type Wait =
    | { kind: "wait"; for: "quorum" | "election" }
    | { kind: "wait"; for: "catch-up" | "service" | "contact" | "sign-of-life" | "proxy-start"; node: string }
    | { kind: "wait"; for: "answer"; node: string }
    | { kind: "wait"; for: "endpoint" | "proxy" | "storage" | "agreement"; node: string };

/** The cluster is in a state that a person must deal with. A preview warns of it. */
export type Blocked = { kind: "blocked" } & (
    | { code: "no-quorum" | "shut-out" | "all-data-lost" | "ended-data" | "alarm" | "corruption" | "unsafe" }
    | { code: "nodes-refuse" | "signer-down" }
    | { code: "no-survivor" | "only-copy" | "adopted-quorum" | "open-connections" }
    | { code: "other-cluster" | "unseen" | "unseen-seed" | "unstoppable" | "failed-join"; node: string }
    | { code: "voter-down" | "last-copy" | "only-voter" | "rolled-back" | "wrong-program"; node: string }
    | { code: "unknown-cluster" | "unknown-data" | "restored-by-hand"; node: string }
    | { code: "proxy-unusable" | "proxy-failed"; node: string }
    | { code: "in-maintenance" | "not-safe" | "cannot-restart" | "not-back" | "command-failed"; node: string }
    | { code: "foreign-member"; member: Member }
);

/** What was asked for cannot be done to this cluster. A preview fails on it. */
export type Rejected = { kind: "rejected" } & (
    | { code: "clock" | "other-client-user" | "refound-beside-adopted" | "reclaimed" | "old-password" }
    | { code: "lapsed-authority" | "untrusted-signer" | "rotation-beside-adopted"; node: string }
    | { code: "small-quota" | "large-adopted" | "replace-in-downgrade" | "seed-version"; node: string }
    | { code: "unasked-downgrade" | "long-downgrade" | "long-upgrade"; node: string }
    | { code: "old-patch"; node: string; patch: number }
);

/** Why a keeper does nothing, although there may be something to do. docs/keeper.md explains each. */
export type Hold =
    | "other-cluster"
    | "no-quorum"
    | "paused"
    | "no-spec"
    | "destroy"
    | "new-spec"
    | "other-cas"
    | "unfinished-run"
    | "other-members"
    | "other-template"
    | "corrupt"
    | "unhealed";

/** With `superseded`, the cluster now has another owner, and was left alone. */
export type Done = { kind: "done" } & ({ code: "done" | "superseded" } | { code: "held"; hold: Hold; about?: string });

export type End = Done | Blocked | Rejected;

export type Decision = Step | Wait | End;

export const isStep = (decision: Decision): decision is Step => !isEnd(decision) && decision.kind !== "wait";

export function isEnd(decision: Decision): decision is End {
    return "code" in decision;
}
