import type { Action } from "../../planner/decisions";
import type { Observed } from "../../planner/observed";

/** `acquired` means that another run may have acted since the last observation. */
export type LockState = "held" | "acquired" | { waitingFor: string };

/** All that the loop touches: a live cluster, its proxies, or the simulation's model. */
export interface World {
    observe(): Promise<Observed>;
    /** Takes the lock, or confirms that it is still ours. Needs a quorum. */
    lock(): Promise<LockState>;
    /** Lets another run in. Only a keeper does so before its end. */
    unlock?(): Promise<void>;
    /** An error says nothing of whether the action has applied. */
    act(action: Action): Promise<void>;
    readLog(node: string): Promise<string[]>;
    /** From the files of a stopped member. Undefined if they cannot be read. */
    readAppliedIndex?(node: string): Promise<number | undefined>;
    pause(milliseconds: number): Promise<void>;
    /** Monotonic, in milliseconds. */
    now(): number;
}
