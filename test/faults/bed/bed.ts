// What a trial needs of the platform that it runs on.
import type { Outputs, Stack } from "../../support/stack";
import type { Node } from "./nodes";

export interface Bed {
    /** For the trial's own files. */
    readonly folder: string;
    /** In a fixed order, so that a seed picks the same victim. */
    nodes(): Node[];
    /** Brings `nodes` up to date, on a platform that has to be asked. */
    look?(): Promise<void>;
}

/** One on which the package runs. */
export interface StackBed extends Bed {
    readonly stack: Stack;
    /** The `timeouts` of a run that gives up early. */
    readonly hasty: Record<string, string>;
    /** Points the stack's `platform` at that many nodes. Those of another `place` are other nodes. */
    provide(place: string, size: number): Promise<void>;
    /** Beyond what the stack checks: nothing is left of any node but these. */
    expectOnly?(members: Outputs["members"]): Promise<void>;
}
