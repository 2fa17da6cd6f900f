// What the hooks call.
import type { NodeSpec } from "../drivers/driver";
import { loadDriver as loadNamedDriver } from "../drivers/load";
import type { Observed } from "../planner/types";
import { desiredOf, type ClusterAccess, type Goal } from "./cluster";
import { Fleet, type DriverLoader } from "./fleet";
import { LiveWorld } from "./live-world";
import { converge } from "./loop";
import { observe } from "./observe";
import { Progress } from "./progress";
import type { Timeouts } from "./timeouts";

export interface RunOptions {
    timeouts: Timeouts;
    /** Takes each new status line. */
    report: (line: string) => void;
    warn?: (line: string) => void;
    signal?: AbortSignal;
    loadDriver?: DriverLoader;
}

export interface Survey {
    observed: Observed;
    clusterId?: string;
    /** Every node that was found. */
    nodes: NodeSpec[];
}

/** Changes the live cluster until it is the goal, or throws a diagnosis. */
export function reconcile(
    access: ClusterAccess,
    goal: Goal,
    options: RunOptions,
): Promise<Survey & { superseded?: boolean }> {
    return withFleet({ ...access, nodes: [...goal.nodes, ...access.nodes] }, options.loadDriver, async (fleet) => {
        const desired = desiredOf(goal, access.clusterId);
        const world = new LiveWorld(fleet, access.clusterId, goal, options.warn ?? options.report);
        try {
            const progress = new Progress(desired, options.report);
            const { observed, superseded } = await converge(world, desired, { ...options, progress });
            await world.announceVoters();
            return { observed, superseded, clusterId: world.clusterId, nodes: fleet.links.map(({ spec }) => spec) };
        } catch (error) {
            // If this fails too, the platform goes on expecting more voters than there are, which is the safe side.
            await world.announceVoters().catch(() => undefined);
            throw error;
        } finally {
            await world.unlock();
        }
    });
}

/** One observation. Takes no lock and changes nothing. */
export function survey(access: ClusterAccess, loadDriver?: DriverLoader): Promise<Survey> {
    return withFleet(access, loadDriver, async (fleet) => {
        const { observed, clusterId } = await observe(fleet, access.clusterId);
        return { observed, clusterId, nodes: fleet.links.map(({ spec }) => spec) };
    });
}

async function withFleet<Result>(
    access: ClusterAccess,
    loadDriver: DriverLoader | undefined,
    use: (fleet: Fleet) => Promise<Result>,
): Promise<Result> {
    const fleet = new Fleet(access.identity, loadDriver ?? ((node) => loadNamedDriver(node, access.credentials)));
    fleet.add(access.nodes);
    try {
        return await use(fleet);
    } finally {
        await fleet.close();
    }
}
