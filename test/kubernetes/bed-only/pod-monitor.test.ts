import { expect, test } from "vitest";
import { apply, kubectl } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { upWithProxy, withProxy } from "../../support/stories/proxy-story";

/** A stand-in for the Prometheus Operator's, with no schema. */
const DEFINITION = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "podmonitors.monitoring.coreos.com" },
    spec: {
        group: "monitoring.coreos.com",
        scope: "Namespaced",
        names: { plural: "podmonitors", kind: "PodMonitor" },
        versions: [
            {
                name: "v1",
                served: true,
                storage: true,
                schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
            },
        ],
    },
};

test("each PodMonitor selects its own pods, at a port and a path that serve their metrics", async (context) => {
    await apply(DEFINITION);
    await kubectl("wait", "--for=condition=Established", `crd/${DEFINITION.metadata.name}`);
    const stack = await PodStack.create(context);
    stack.pod = 'podMonitor: { labels: { release: "prometheus" } }';
    stack.declare("size: 1", { after: withProxy("size: 1") });
    await upWithProxy(stack);

    const found: Record<string, boolean[]> = {};
    const { items } = JSON.parse(await stack.kubectl("get", "podmonitors", "-l", "release=prometheus", "-o", "json"));
    for (const { spec } of items) {
        const [{ port, path, relabelings }] = spec.podMetricsEndpoints;
        const [[label, value]] = Object.entries(spec.selector.matchLabels);
        const [pod, ...more] = (await stack.pods()).filter(({ metadata }) => metadata!.labels![label] === value);
        expect(more).toEqual([]);
        const { containerPort } = pod.spec!.containers[0].ports!.find(({ name }) => name === port)!;
        const page = await (await fetch(`http://${pod.status!.podIP}:${containerPort}${path}`)).text();
        found[relabelings[0].replacement] = [
            /^etcd_server_has_leader 1/m.test(page),
            /^etcd_grpc_proxy_cache_keys_total [1-9]/m.test(page),
        ];
    }
    expect(found).toEqual({ "etcd-main": [true, false], "grpc-proxy-front": [false, true] });
    await stack.destroy();
});
