// What a refresh reports: all that is wrong with the members which the state lists.
import { describeAlarms } from "../../../planner/facts/alarms";
import type { Observed, ObservedNode } from "../../../planner/observed";
import { stateOf } from "../../../reconciler/report/states";
import { nodesOf, type MembershipState } from "../membership-state";
import { isMember } from "../../../planner/facts/guard";

export function driftOf(state: MembershipState, observed: Observed): string[] {
    const { quorum } = observed;
    // Tickets also name nodes that were deleted long ago.
    const nodes = observed.nodes.filter(
        ({ id }) => nodesOf(state).some((node) => node.id === id) || isMember({ quorum }, id),
    );
    return [
        ...nodes.flatMap((node) => {
            const state = node.health === "ready" && node.hasData ? [] : [stateOf(node)];
            return node.maintenance ? [] : [...state, ...differencesOf(node)].map((line) => `${node.name}: ${line}`);
        }),
        ...(quorum?.alarms.length ? [`etcd has an alarm: ${describeAlarms(quorum.alarms, observed)}`] : []),
    ];
}

/** How its files differ from what the package has put there. */
export function differencesOf(node: ObservedNode): string[] {
    const { ticket, damagedTrust, certificates, drift = [] } = node;
    return [
        ...(ticket?.edited ? ["its configuration file was edited"] : []),
        ...(damagedTrust ? [damagedTrust] : []),
        ...(certificates?.state === "unusable" ? [`its certificates cannot be used: ${certificates.reason}`] : []),
        ...drift,
    ];
}
