// Creates and grows a cluster from saved plans, for every platform's suite.
import { expect } from "vitest";
import { UP, type Stack } from "../stack";

/** One of each component, and a resource of the user's that takes the outputs. */
const DEPENDENTS = `
    const role = new etcd.Role("app", { cluster, permissions: [{ prefix: "app/", access: "read" }] });
    new etcd.User("app", { cluster, roles: [role.name] });
    const client = new etcd.ClientCertificate("app", { cluster });
    const proxy = new etcd.Proxy("front", { cluster, size: 1 });
    class App extends pulumi.dynamic.Resource {}
    new App({ create: async () => ({ id: "app" }) }, "app", {
        ...{ endpoint, clientUrls, caCert, cert: client.cert, proxy: proxy.endpoint },
        config: { ...cluster.clientConfig() },
        proxyConfig: { ...proxy.clientConfig() },
    });`;

async function upByPlan(stack: Stack) {
    stack.env.PULUMI_EXPERIMENTAL = "true";
    await stack.ok("preview", "--save-plan", "plan.json");
    await stack.ok(...UP, "--plan", "plan.json");
    const outputs = await stack.outputs();
    await stack.expectListed(outputs);
    return outputs;
}

/** Creates a cluster and grows it, each by a plan that a preview has saved. */
export async function createAndGrowByPlans(stack: Stack, args = "", after = "") {
    for (const size of [1, 2]) {
        stack.declare(`size: ${size}, auth: false, ${args}`, { after: DEPENDENTS + after });
        expect((await upByPlan(stack)).members).toHaveLength(size);
    }
}
