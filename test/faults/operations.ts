import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Etcd3 } from "etcd3";
import type { Random } from "../simulation/random";
import type { Node } from "./bed/nodes";

/** The arguments of a Cluster, and the name of its `dataDir`. */
export interface Program {
    dataDir?: string;
    size?: number;
    version?: string;
    replace?: string[];
    [argument: string]: unknown;
}

/** No program is an empty stack. `back` is for a revert that the old program alone may not make. */
export type Change = Partial<Record<"from" | "to" | "back", Program>> & {
    /** For a restore: keeps the data that it is to bring back. */
    save?(node: Node, savedRevision: () => Promise<number>): Promise<unknown>;
};

async function snapshotOf(etcd: Etcd3) {
    const blobs: Buffer[] = [];
    const stream = await etcd.maintenance.snapshot();
    await once(stream.on("data", ({ blob }) => blobs.push(blob)) as never, "end");
    return Buffer.concat(blobs);
}

const PHASES = [["initial"], ["initial", "next"], ["next", "initial"], ["next"]].map((authorities) => ({
    certificates: { authorities },
}));

export const OPERATIONS: Record<string, (random: Random, folder: string) => Change> = {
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
    restore(_random, folder) {
        const from = join(folder, "snapshot.db");
        return {
            from: {},
            to: { restore: { from } },
            save: async (node) => writeFileSync(from, await node.ask(snapshotOf)),
        };
    },
    rewind(_random, folder) {
        const from = { backup: { directory: join(folder, "backups"), continuous: true } };
        const restore = { at: 0 };
        return {
            from,
            to: { ...from, restore },
            save: async (_node, savedRevision) => (restore.at = await savedRevision()),
        };
    },
    destroy: () => ({ from: {} }),
};
