import type { Action } from "../../planner/actions";
import type { Observed } from "../../planner/types";

/** `acquired` means that another run may have acted since the last observation. */
export type LockState = "held" | "acquired" | { waitingFor: string };

/** An action has failed in a way that trying again would not cure. The message is the run's last word. */
export class Fatal extends Error {}

/** For lines that stay in the run's output. */
export type Voice = Record<"tell" | "warn", (line: string) => void>;

/** All that the loop touches: a live cluster, or the simulation's model of one. */
export interface World {
    observe(): Promise<Observed>;
    /** Takes the lock, or confirms that it is still ours. Needs a quorum. */
    lock(): Promise<LockState>;
    /** An error says nothing of whether the action has applied. */
    act(action: Action): Promise<void>;
    readLog(node: string): Promise<string[]>;
    /** From the files of a stopped member. Undefined if they cannot be read. */
    readAppliedIndex(node: string): Promise<number | undefined>;
    pause(milliseconds: number): Promise<void>;
    /** Monotonic, in milliseconds. */
    now(): number;
}
