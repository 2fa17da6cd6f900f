import { test } from "vitest";
import { kubectl } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { createAndGrowByPlans } from "../support/stories/saved-plans";
import { logInAsAdministrator } from "./administrator";

test("a saved plan holds for a create, with its namespace, and for a grow", async (context) => {
    const stack = await PodStack.create(context);
    await kubectl("delete", "namespace", stack.namespace);
    stack.writeKubeconfig({ current: "ours" });
    logInAsAdministrator(stack);
    stack.env.KUBECONFIG = stack.kubeconfig;
    const namespace = `new (require("@pulumi/kubernetes").core.v1.Namespace)("ours", { metadata: { name: "${stack.namespace}" } })`;
    stack.pod = `namespace: ${namespace}.metadata.name`;
    const secrets = `for (const via of [undefined, proxy])
        new (require("pulumi-etcd-cluster/kubernetes").ClientSecret)(via ? "far" : "near", { cluster, proxy: via, namespace: "default" });`;
    await createAndGrowByPlans(stack, "", secrets);
});
