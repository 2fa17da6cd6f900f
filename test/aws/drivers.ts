// Makes the calls that the package itself makes to AWS, with what the program gave its nodes.
import { expect, vi } from "vitest";
import { Connections } from "../../drivers/connections";
import type { NodeState } from "../../drivers/driver";
import { createDriver } from "../../drivers/ec2/driver";
import { dial } from "../../drivers/ssh/connection/dial";
import type { SshLogin } from "../../drivers/ssh/connection/login";
import { SshDriver } from "../../drivers/ssh/driver";
import type { NodeSpec } from "../../spec/node-spec";
import { until } from "../support/system/waiting";
import { kindOf } from "./program";
import type { Declared } from "./terraform/translate";

/** The host key that was pinned is a mock's. */
export function nodesOf(declared: Declared[]): { node: NodeSpec; login: SshLogin }[] {
    return declared
        .filter((resource) => ["Member", "ProxyNode"].includes(kindOf(resource)))
        .map(({ inputs: { node, credentials } }) => ({ node, login: { ...credentials[node.id], hostKey: undefined } }));
}

/** Adds a node to its endpoint or removes it, and returns whether AWS then lists it. */
export async function list({ node, login }: ReturnType<typeof nodesOf>[number], listed: boolean) {
    // moto boots no machine, and the node's address must not be dialled.
    const overSsh = vi.spyOn(SshDriver.prototype, "inspect").mockResolvedValue({} as NodeState);
    const pool = new Connections();
    try {
        const driver = createDriver(node, login, pool);
        await driver.list!(listed);
        await driver.inspect();
        // A driver that has made the change assumes that it took effect.
        return (await createDriver(node, login, pool).inspect()).listed;
    } finally {
        pool.close();
        overSsh.mockRestore();
    }
}

/** Runs the real AWS CLI until it has made its last call. The Session Manager plugin would repeat that for minutes. */
export async function openTunnel(login: SshLogin, hasArrived: () => boolean) {
    expect(login.proxyCommand).toBeDefined();
    const pool = new Connections();
    let failure: unknown;
    const dialling = dial(login, pool).catch((error) => (failure = error));
    try {
        await until("the AWS CLI has dialled the tunnel", () => hasArrived() || failure);
        if (!hasArrived()) throw failure;
    } finally {
        pool.close();
        await dialling;
    }
}
