// What the resource of a member's node and that of a proxy's share.
import type { Credentials, Driver, NodeSpec } from "../drivers/driver";
import { loadDriver } from "../drivers/load";
import { messageOf } from "../etcd/errors";
import type { Identity } from "../reconciler/cluster";
import { giveUpWith, isGivenUp } from "../reconciler/overrides";
import type { Host } from "./hooks";

export interface NodeInputs {
    node: NodeSpec;
    version: string;
    identity: Identity;
    credentials?: Credentials;
}

export async function prepareNode(inputs: NodeInputs, host: Host): Promise<void> {
    const warnings = await withDriver(inputs, (driver) => driver.prepare(inputs.version)).catch((error: unknown) => {
        throw new Error(`Could not prepare ${inputs.node.name}: ${messageOf(error)}`);
    });
    for (const warning of warnings) host.log("warning", warning);
}

/** For a node that the user has given up, a failure is only a warning. */
export async function eraseNode(
    inputs: NodeInputs,
    host: Host,
    erase: (driver: Driver) => Promise<void>,
): Promise<void> {
    const { name } = inputs.node;
    await withDriver(inputs, erase).catch((error: unknown) => {
        const failure = `Could not erase ${name}: ${messageOf(error)}.`;
        if (!isGivenUp(name)) throw new Error(`${failure} Fix that, or give the node up with ${giveUpWith(name)}.`);
        host.log("warning", failure);
    });
}

async function withDriver<Result>(
    { node, credentials }: NodeInputs,
    use: (driver: Driver) => Promise<Result>,
): Promise<Result> {
    const driver = await loadDriver(node, credentials);
    return use(driver).finally(() => {
        driver.close();
    });
}
