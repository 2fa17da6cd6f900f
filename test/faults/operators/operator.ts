import type { ChildProcess } from "node:child_process";
import type { Bed } from "../bed/bed";
import type { Program } from "../operations";

export interface Run {
    child: ChildProcess;
    ended: Promise<{ code: number | null; output: string }>;
    printed: { output: string };
}

/** What changes the cluster: the package through the CLI, or the script that it is compared with. */
export interface Operator {
    readonly bed: Bed;
    /** Of its runs. With TAP_PORT, they ask that port before and after each action. */
    readonly env: NodeJS.ProcessEnv;
    readonly transcript: string;
    /** With no program, it destroys the cluster. A hasty run gives up early. */
    start(program: Program | undefined, options?: { isHasty?: boolean; flags?: string[] }): Promise<Run>;
    /** Resolves once it is at work, or has ended. */
    startRival(program: Program | undefined): Promise<Run>;
    interrupt(run: Run): Promise<void>;
    /** What a user does before running again. */
    tidyAfterFailure(): Promise<void>;
    /** After a run that succeeded. Returns the members' client URLs. */
    expectSettled(program: Program, run: Run): Promise<string[]>;
    expectNothingLeft(): Promise<void>;
}
