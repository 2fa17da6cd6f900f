import type { Random } from "../simulation/random";

/** The arguments of a Cluster, and the name of its `dataDir`. */
export interface Program {
    dataDir?: string;
    size?: number;
    version?: string;
    [argument: string]: unknown;
}

/** No program is an empty stack. `back` is for a revert that the old program alone may not make. */
export type Change = Partial<Record<"from" | "to" | "back", Program>>;

const PHASES = [["initial"], ["initial", "next"], ["next", "initial"], ["next"]].map((authorities) => ({
    certificates: { authorities },
}));

export const OPERATIONS: Record<string, (random: Random, snapshot: string) => Change> = {
    create: () => ({ to: {} }),
    grow: () => ({ from: {}, to: { size: 5 } }),
    shrink: () => ({ from: { size: 5 }, to: {} }),
    replace: () => ({ from: {}, to: { dataDir: "second" } }),
    upgrade: () => ({
        from: { version: "3.6.17" },
        to: { version: "3.7.4" },
        back: { version: "3.6.17", downgradeTo: "3.6" },
    }),
    rotate(random) {
        const phase = random.pick([0, 2]);
        return { from: PHASES[phase], to: PHASES[phase + 1] };
    },
    // The middle phase of a rotation restarts no member, so its points are others.
    reissue: () => ({ from: PHASES[1], to: PHASES[2] }),
    restore: (_random, snapshot) => ({ from: {}, to: { restore: { from: snapshot } } }),
    destroy: () => ({ from: {} }),
};
