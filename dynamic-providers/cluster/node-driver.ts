// What Member and ProxyNode share: preparing a node, and erasing it.
import { Diagnosis } from "../../base/diagnosis";
import type { Credentials, Driver } from "../../drivers/driver";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { Run } from "../host/run";
import { explain } from "../words/cures";
import { forceDelete } from "../words/overrides";
import { labelOf } from "../reclaim/request";
import { ownerIn } from "../../drivers/ticket-note";
import { forceDeleteArgument } from "./force-delete";

export interface NodeInputs {
    node: NodeSpec;
    version: string;
    identity: Identity;
    credentials?: Credentials;
}

export async function prepareNode(inputs: NodeInputs, run: Run): Promise<void> {
    const warnings = await withDriver(inputs, run, (driver) => driver.prepare(inputs.version)).catch(
        (error: unknown) => {
            throw new Diagnosis(
                "not-prepared",
                `Could not prepare ${inputs.node.name}: ${explain(error)}\nFix that, and run \`pulumi up\`.`,
            );
        },
    );
    for (const warning of warnings) run.log("warning", warning);
}

/** Whether a node that the program declares has this one's files, or its address and so its place behind the endpoint. */
export function hasSuccessor(node: NodeSpec, declared: ReadonlyMap<string, NodeSpec>): boolean {
    const hasSameAddress = [...declared.values()].some(({ clientUrl }) => clientUrl === node.clientUrl);
    return declared.has(node.id) || (node.disposable === true && hasSameAddress);
}

/** Erases the node, if `mayErase` allows it. For a node that the user force-deletes, a failure is only a warning. */
export async function eraseNode(inputs: NodeInputs, run: Run, mayErase?: () => Promise<boolean>): Promise<void> {
    const { name } = inputs.node;
    const { erasures } = run.cluster(inputs.identity);
    const attempt = async (): Promise<void> => {
        if (mayErase && !(await mayErase())) return;
        await eraseIfOurs(inputs, run).then(
            () => erasures.failures.delete(name),
            (error: unknown) => erasures.failures.set(name, explain(error)),
        );
    };
    erasures.failures.delete(name);
    await erasures.track(attempt());
    const failure = erasures.failures.get(name);
    if (failure === undefined) return;
    if (run.forceDeleted.includes(name)) {
        run.log("warning", `${name} was force-deleted, and its data and keys stay on its disk: ${failure}.`);
        return;
    }

    await erasures.settled();
    if (erasures.reporter) throw new Error(`Could not erase ${name} either. See the error of ${erasures.reporter}.`);
    erasures.reporter = name;
    const failed = [...erasures.failures].filter(([other]) => !run.forceDeleted.includes(other)).sort();
    const names = failed.map(([other]) => other);
    throw new Diagnosis(
        "not-erased",
        [
            "Could not erase these nodes, which the cluster no longer needs:",
            ...failed.map(([other, reason]) => `  ${other}: ${reason}`),
            `Fix that and run again. If they are gone for good, add ${forceDeleteArgument(names)} to the Cluster and run \`pulumi up\`. ` +
                `Their data then stays on their disks. In a destroy, set ${forceDelete(...names)} instead.`,
        ].join("\n"),
    );
}

/** A node that holds another cluster's ticket is left alone, and so is one whose ticket cannot be read. */
function eraseIfOurs(inputs: NodeInputs, run: Run): Promise<void> {
    const { name, disposable } = inputs.node;
    return withDriver(inputs, run, async (driver) => {
        // Deleting its resources destroys a disposable node even if it cannot be reached, so its ticket is not read.
        if (disposable) return driver.erase();
        const ticket = driver.readTicket ? await driver.readTicket() : (await driver.inspect()).ticket;
        const { identity, node } = inputs;
        const owner = ownerIn(ticket);
        if ((owner?.token ?? identity.token) !== identity.token) {
            run.log("warning", `${name} was not erased, because another cluster now uses it.`);
            return;
        }
        const isKnownToBeOurs = run.cluster(identity).erasable.has(node.id);
        if (!isKnownToBeOurs && owner && owner.claimant !== identity.claimant) return void forget(node, run);
        await keepLog(driver, inputs, run);
        await driver.erase(ticket ?? null);
    });
}

/** Lets a node that another stack runs leave the state as it is. */
export function forget({ name }: NodeSpec, run: Run): false {
    run.forgotten.add(name);
    run.log("info", `${name} belongs to another stack, so this one only forgets it.`);
    return false;
}

/** The log of a node that was replaced may be all that tells why it failed. */
async function keepLog(driver: Driver, { node: { name }, identity }: NodeInputs, run: Run): Promise<void> {
    const declared = [...run.cluster(identity).keptNodes.values(), ...run.proxyNodes.values()];
    const successor = declared.find((other) => labelOf(other.name) === labelOf(name));
    // A full disk must not keep a node from being erased.
    const location = successor && (await driver.keepLog?.(successor).catch(() => undefined));
    if (location) run.log("info", `The log of ${name} is kept at ${location}.`);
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
