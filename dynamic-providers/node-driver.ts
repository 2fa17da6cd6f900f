// What the resource of a member's node and that of a proxy's share.
import type { Credentials, Driver, NodeSpec } from "../drivers/driver";
import { loadDriver } from "../drivers/load";
import { messageOf } from "../etcd/errors";
import type { Identity } from "../reconciler/cluster";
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

export async function withDriver<Result>(
    { node, credentials }: NodeInputs,
    use: (driver: Driver) => Promise<Result>,
): Promise<Result> {
    const driver = await loadDriver(node, credentials);
    return use(driver).finally(() => {
        driver.close();
    });
}
