// Adds the adopted members to a run's fleet.
import type { Diagnosis } from "../../base/diagnosis";
import type { Intent } from "../../planner/desired";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Status } from "../../spec/status";
import { speaker, type Context } from "../context";
import { inspect } from "../observe/inspect";
import type { Fleet } from "../run/fleet";
import { discover, isUnreadable, rediscover, type Discovery } from "./discover";
import { obstacleOf } from "./readiness";
import { unreachedError } from "./routes";

/**
 * A run that converges stops here if the adoption cannot begin. Once a node of ours has joined it only warns, since that
 * node may need to be started, and an interrupted run may have retired the old members already.
 */
export async function enlistAdopted(
    fleet: Fleet,
    adopt: AdoptOptions | undefined,
    status: Status,
    context: Context & { intent?: Intent },
): Promise<void> {
    const { identity } = fleet;
    const isConverging = context.intent === "converge";
    const beginning = status.clusterId ? undefined : adopt;
    let found: Discovery;
    try {
        // etcd's records lead to the adopted members too, but a client can delete those.
        found = await (beginning
            ? discover(beginning, identity, context.connections)
            : rediscover(status, adopt?.endpoints ?? [], identity, context.connections));
    } catch (error) {
        if (!isUnreadable(error)) throw error;
        if (isConverging && !(await mayHaveJoined(fleet))) throw error;
        if (isConverging && !adopt?.retire) warn(context, error);
        return;
    }
    if (isConverging) {
        const obstacle = beginning && (await obstacleOf(found, beginning, identity, context.connections));
        if (obstacle && !(await mayHaveJoined(fleet))) throw obstacle;
        warn(context, obstacle ?? unreachedError(found.routes));
    }
    fleet.add(found.nodes);
}

async function mayHaveJoined({ links, identity }: Fleet): Promise<boolean> {
    const inspections = await Promise.all(links.map((link) => inspect(link, identity)));
    return inspections.some(({ state }) => state.inspection !== "seen" || state.hasData);
}

function warn(context: Context, problem: Diagnosis | undefined): void {
    if (problem) speaker(context, "warning")(problem.message);
}
