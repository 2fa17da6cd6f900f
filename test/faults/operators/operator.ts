import type { Bed } from "../bed/bed";
import type { Program } from "../operations";

export interface Run {
    child: { kill(signal: NodeJS.Signals): unknown; exitCode: number | null };
    ended: Promise<{ code: number | null; output: string }>;
    printed: { output: string };
}

/** What changes the cluster: the package through the CLI or from a kit, or the script that it is compared with. */
export interface Operator {
    readonly bed: Bed;
    /** Of its runs. With TAP_PORT, they ask that port before and after each action. */
    readonly env: NodeJS.ProcessEnv;
    readonly transcript: string;
    /** Its processes outlive their runs, so a run leaves no orphan to wait for. */
    readonly keepsProcesses?: boolean;
    /** With no program, it destroys the cluster. A hasty run gives up early. */
    start(program: Program | undefined, options?: { isHasty?: boolean; flags?: string[] }): Promise<Run>;
    /** Resolves once it is at work, or has ended. */
    startRival(program: Program | undefined): Promise<Run>;
    interrupt(run: Run): Promise<void>;
    /** What a user does before running again. */
    tidyAfterFailure?(): Promise<void>;
    /** Once there is a cluster, a keeper runs beside every run. */
    startKeeper?(): Promise<void>;
    /** The cluster's revision, once a continuous backup has it. */
    savedRevision?(): Promise<number>;
    /** After a run that succeeded. Returns the members' client URLs. */
    expectSettled(program: Program, run: Run): Promise<string[]>;
    expectNothingLeft(): Promise<void>;
}
