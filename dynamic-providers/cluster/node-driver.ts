// What Member and ProxyNode share: preparing a node, and erasing it.
import { parseJson } from "../../base/json";
import type { Credentials, Driver } from "../../drivers/driver";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { Run } from "../host/run";
import { explain } from "../words/cures";
import { forceDelete } from "../words/overrides";

export interface NodeInputs {
    node: NodeSpec;
    version: string;
    identity: Identity;
    credentials?: Credentials;
}

export async function prepareNode(inputs: NodeInputs, run: Run): Promise<void> {
    const warnings = await withDriver(inputs, run, (driver) => driver.prepare(inputs.version)).catch(
        (error: unknown) => {
            throw new Error(`Could not prepare ${inputs.node.name}: ${explain(error)}`);
        },
    );
    for (const warning of warnings) run.log("warning", warning);
}

/** Whether a node that the program declares has this one's files, or its address and so its place behind the endpoint. */
export function hasSuccessor(node: NodeSpec, declared: ReadonlyMap<string, NodeSpec>): boolean {
    const hasSameAddress = [...declared.values()].some(({ clientUrl }) => clientUrl === node.clientUrl);
    return declared.has(node.id) || (node.disposable === true && hasSameAddress);
}

/**
 * A node that holds another cluster's ticket is left alone, and so is one whose ticket cannot be read. For a node that the
 * user force-deletes, a failure is only a warning.
 */
export async function eraseNode(inputs: NodeInputs, run: Run): Promise<void> {
    const { name, disposable } = inputs.node;
    await withDriver(inputs, run, async (driver) => {
        // Deleting its resources destroys a disposable node even if it cannot be reached, so its ticket is not read.
        if (disposable) return driver.erase();
        const ticket = driver.readTicket ? await driver.readTicket() : (await driver.inspect()).ticket;
        if (!isOfAnotherCluster(ticket, inputs.identity)) return driver.erase(ticket ?? null);
        run.log("warning", `${name} was left as it is: it holds the ticket of another cluster.`);
    }).catch((error: unknown) => {
        const failure = `Could not erase ${name}: ${explain(error)}.`;
        if (!run.forceDeleted.includes(name))
            throw new Error(`${failure} Fix that, or give the node up with ${forceDelete(name)}.`);
        run.log("warning", failure);
    });
}

/** A member's ticket has the token under our key, and a proxy's at its top level, in every format. */
function isOfAnotherCluster(ticket: string | undefined, identity: Identity): boolean {
    type Note = Partial<Record<"token", unknown>>;
    const file = parseJson(ticket?.trim()) as (Note & { "pulumi-etcd-cluster"?: Note }) | null | undefined;
    return ((file?.["pulumi-etcd-cluster"] ?? file)?.token ?? identity.token) !== identity.token;
}

async function withDriver<Result>(
    { node, credentials }: NodeInputs,
    run: Run,
    use: (driver: Driver) => Promise<Result>,
): Promise<Result> {
    const driver = await run.connections.loadDriver(node, credentials);
    return use(driver).finally(() => {
        driver.close();
    });
}
