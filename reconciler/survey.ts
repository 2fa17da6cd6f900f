// Ways to look at a cluster, or to call it, that take no lock and plan nothing.
import { setTimeout as sleep } from "node:timers/promises";
import { ADOPTED } from "../drivers/adopted/driver";
import { NoSuchRole } from "../etcd/client/access";
import { Admin } from "../etcd/client/admin";
import type { Intent } from "../planner/desired";
import type { Observed } from "../planner/observed";
import { epochOf, stackOf, standingOf } from "../planner/facts/epoch";
import type { NodeSpec } from "../spec/node-spec";
import type { Spec } from "../spec/spec";
import type { ClusterMember, Status } from "../spec/status";
import type { Recorded } from "./stored/records";
import { setAsideOn, type SetAside } from "./act/pruning";
import { enlistAdopted } from "./adoption/enlist";
import type { Context } from "./context";
import { Audit } from "./observe/audit";
import { expectedOf, observe } from "./observe/observe";
import { stateOf } from "./report/states";
import { Fleet } from "./run/fleet";

const RETRY_MS = 250;

/** The part of a spec that is needed to find a cluster. */
export type Whereabouts = Pick<Spec, "identity" | "nodes" | "adopt">;

export interface Survey {
    observed: Observed;
    clusterId?: string;
    /** Every node that was found. */
    nodes: NodeSpec[];
    setAside?: SetAside[];
    stored?: Recorded;
}

/** Thrown inside `withVoter` for a failure that trying again would not cure. */
export class Final extends Error {}

const notOwner = (owner: string | undefined): Error =>
    new Error(
        `the cluster belongs to ${owner ? `the stack ${stackOf(owner)}, which has reclaimed it` : "another stack"}`,
    );

/** One observation. A preview passes the `intent` of the run that it foretells. */
export function survey(
    target: Whereabouts,
    status: Status,
    context: Context & { intent?: Intent },
    audit?: Audit,
): Promise<Survey> {
    return withFleet(target, status, context, async (fleet) => {
        const wanted = target.nodes.map(({ id }) => id);
        const sighting = await observe(fleet, expectedOf(target, status, wanted));
        const observed = (await audit?.complete(sighting)) ?? sighting.observed;
        const setAside = setAsideOn(sighting, wanted);
        const { clusterId, stored } = sighting;
        return { observed, setAside, clusterId, stored, nodes: fleet.links.map(({ spec }) => spec) };
    });
}

/** Makes calls that are safe to repeat on a voter, the leader if it serves, until they succeed or time is up. */
export function withVoter<Result>(
    { identity, nodes }: Whereabouts,
    context: Context,
    deadlineMs: number,
    use: (voter: Admin, clusterId: string) => Promise<Result>,
): Promise<Result> {
    return withFleet({ identity, nodes }, {}, context, async (fleet) => {
        const deadline = performance.now() + deadlineMs;
        for (;;) {
            const { voters, observed } = await observe(fleet, {});
            const [voter] = voters.values();
            if (standingOf(observed, identity.claimant) === "superseded") throw notOwner(epochOf(observed).at(-1));
            try {
                if (voter) return await use(voter.admin, voter.status.clusterId);
                const states = observed.nodes.map((node) => `${node.name}: ${stateOf(node)}`);
                throw new Error(`no voter serves (${states.join("; ")})`);
            } catch (error) {
                const isOver = performance.now() >= deadline || context.cancel?.aborted || context.signal?.aborted;
                if (error instanceof NoSuchRole || error instanceof Final || isOver) throw error;
            }
            await sleep(RETRY_MS);
        }
    });
}

/** The voters that this cluster added or adopted, in the order of the survey's nodes. Undefined without a quorum. */
export function membersOf({ observed: { quorum }, nodes }: Survey): ClusterMember[] | undefined {
    if (!quorum) return undefined;
    return nodes.flatMap(({ id, name, clientUrl, peerUrl, driver }) => {
        const member = quorum.members.find(({ node, isLearner }) => node === id && !isLearner);
        return member
            ? [{ name, id: member.id, clientUrl, peerUrl, ...(driver === ADOPTED && { adopted: true }) }]
            : [];
    });
}

export async function withFleet<Result>(
    { identity, nodes, adopt }: Whereabouts,
    status: Status,
    context: Context & { intent?: Intent },
    use: (fleet: Fleet) => Promise<Result>,
): Promise<Result> {
    const fleet = new Fleet(identity, context);
    fleet.add([...nodes, ...(status.nodes ?? [])]);
    try {
        await enlistAdopted(fleet, adopt, status, context);
        return await use(fleet);
    } finally {
        await fleet.close();
    }
}
