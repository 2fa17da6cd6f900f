// What the hooks call.
import { setTimeout as sleep } from "node:timers/promises";
import type { Credentials, NodeSpec } from "../drivers/driver";
import { Connections } from "../drivers/connections";
import { NoSuchRole } from "../etcd/client/access";
import type { Admin } from "../etcd/client/admin";
import type { Observed } from "../planner/types";
import { discover, NotFound } from "./observe/adoption";
import type { Audit } from "./observe/audit";
import { authoritiesOf, desiredOf, type ClusterAccess, type Goal } from "./run/job";
import { stateOf } from "../dynamic-providers/words/blocked";
import { Fleet, type DriverLoader } from "./run/fleet";
import { LiveWorld } from "./run/live-world";
import { converge } from "./run/loop";
import { observe } from "./observe/observe";
import { Progress } from "./report/progress";
import { Followers } from "./proxies/lagging";
import { dueForPruning, type SetAside } from "./act/pruning";
import type { Timeouts } from "../spec/timeouts";
import { Fatal } from "./run/world";

const RETRY_MS = 250;

export interface RunOptions {
    timeouts: Timeouts;
    /** Takes each new status line. */
    report: (line: string) => void;
    tell?: (line: string) => void;
    warn?: (line: string) => void;
    signal?: AbortSignal;
    loadDriver?: DriverLoader;
    /** By the proxy's id. It may fill while the run goes on. */
    proxyCredentials?: ReadonlyMap<string, Credentials | undefined>;
}

export interface Survey {
    observed: Observed;
    clusterId?: string;
    /** Every node that was found. */
    nodes: NodeSpec[];
    prunable?: SetAside[];
}

/** Changes the live cluster until it is the goal, or throws a diagnosis. */
export function reconcile(
    access: ClusterAccess,
    goal: Goal,
    options: RunOptions,
): Promise<Survey & { superseded?: boolean }> {
    return withFleet({ ...access, nodes: [...goal.nodes, ...access.nodes] }, options.loadDriver, async (fleet) => {
        const desired = desiredOf(goal, authoritiesOf(access.identity), access);
        const { report, tell = report, warn = report } = options;
        const { connections = new Connections() } = access;
        const proxies = new Fleet(access.identity, (node) =>
            connections.loadDriver(node, options.proxyCredentials?.get(node.id) ?? access.credentials),
        );
        const followers = new Followers(proxies, desired.nodes, warn);
        const expected = { ...access, wanted: desired.nodes };
        const world = new LiveWorld(fleet, expected, goal, options.timeouts, { tell, warn }, followers);
        try {
            const progress = new Progress(desired, options.report);
            const { observed, superseded } = await converge(world, desired, { ...options, progress });
            await world.announceVoters();
            await world.prune();
            return { observed, superseded, clusterId: world.clusterId, nodes: fleet.links.map(({ spec }) => spec) };
        } catch (error) {
            // If this fails too, the platform goes on expecting more voters than there are, which is the safe side.
            await world.announceVoters().catch(() => undefined);
            throw error;
        } finally {
            await world.close();
        }
    });
}

/** One observation. Takes no lock and changes nothing. */
export function survey(access: ClusterAccess, audit?: Audit, pruneAfterMs?: number): Promise<Survey> {
    return withFleet(access, undefined, async (fleet) => {
        const sighting = await observe(fleet, access);
        const observed = (await audit?.complete(sighting)) ?? sighting.observed;
        const prunable = dueForPruning(sighting, access.wanted ?? [], pruneAfterMs);
        return { observed, prunable, clusterId: sighting.clusterId, nodes: fleet.links.map(({ spec }) => spec) };
    });
}

/** Makes calls that are safe to repeat on a voter, the leader if it serves, until they succeed or time is up. */
export function withVoter<Result>(
    access: ClusterAccess,
    deadlineMs: number,
    use: (voter: Admin, clusterId: string) => Promise<Result>,
): Promise<Result> {
    return withFleet(access, undefined, async (fleet) => {
        const deadline = performance.now() + deadlineMs;
        for (;;) {
            const { voters, observed } = await observe(fleet, access);
            const [voter] = voters.values();
            try {
                if (voter) return await use(voter.admin, voter.status.clusterId);
                const states = observed.nodes.map((node) => `${node.name}: ${stateOf(node)}`);
                throw new Error(`no voter serves (${states.join("; ")})`);
            } catch (error) {
                if (error instanceof NoSuchRole || error instanceof Fatal || performance.now() >= deadline) throw error;
            }
            await sleep(RETRY_MS);
        }
    });
}

async function withFleet<Result>(
    access: ClusterAccess,
    loadDriver: DriverLoader | undefined,
    use: (fleet: Fleet) => Promise<Result>,
): Promise<Result> {
    const { connections = new Connections() } = access;
    const fleet = new Fleet(
        access.identity,
        loadDriver ?? ((node) => connections.loadDriver(node, access.credentials)),
    );
    fleet.add(access.nodes);
    try {
        if (access.adoption) fleet.add(await discover(access.adoption, access.identity).catch(unlessNotFound));
        return await use(fleet);
    } finally {
        await fleet.close();
    }
}

/** An interrupted run may have retired them, or have left stopped a member of ours that their quorum needs. */
function unlessNotFound(error: unknown): NodeSpec[] {
    if (error instanceof NotFound) return [];
    throw error;
}
