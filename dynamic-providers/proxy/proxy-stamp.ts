// A ProxyNode that is created over a proxy of its cluster stamps the node, so that the old resource's delete leaves it
// alone from any process. The stamp is the node's claim, which only members otherwise use. It is a second defence:
// `swapClaim` is optional, and a machine forgets its claim at a reboot, so a failure here stops nothing.
import { randomUUID } from "node:crypto";
import { parseJson } from "../../base/json";
import type { Driver } from "../../drivers/driver";
import { withDriver, type NodeInputs } from "../cluster/node-driver";
import type { Run } from "../host/run";

const PREFIX = "proxy-node ";

export interface Stamped extends NodeInputs {
    stamp?: string;
}

/** Returns the new stamp, or undefined if the node had no proxy to take over. */
export function stampIfInUse(inputs: NodeInputs, run: Run): Promise<string | undefined> {
    return tryOn(inputs, run, async (driver) => {
        const { ticket, claim } = await driver.inspect();
        if ((parseJson(ticket) as { token?: string } | undefined)?.token !== inputs.identity.token) return undefined;
        const stamp = PREFIX + randomUUID();
        await driver.swapClaim?.(claim, stamp);
        return stamp;
    });
}

export async function hasOtherStamp(state: Stamped, run: Run): Promise<boolean> {
    const claim = await tryOn(state, run, async (driver) => (await driver.inspect()).claim);
    return claim !== state.stamp && claim?.startsWith(PREFIX) === true;
}

/** The program may have gone back to an older resource, whose own delete this stamp would block. */
export async function removeStamp(state: Stamped, run: Run): Promise<void> {
    if (state.stamp) await tryOn(state, run, async (driver) => driver.swapClaim?.(state.stamp, undefined));
}

/** A disposable node is skipped: it may be booting or gone, and its erase only takes it from behind the endpoint. */
async function tryOn<Result>(
    inputs: NodeInputs,
    run: Run,
    use: (driver: Driver) => Promise<Result>,
): Promise<Result | undefined> {
    return inputs.node.disposable ? undefined : withDriver(inputs, run, use).catch(() => undefined);
}
