// What someone has changed with kubectl is shown in the preview, and put back by a plain `up`.
import type { V1Pod } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { PodStack } from "../support/platforms/pod-stack";
import { until } from "../support/system/waiting";
import { upWithProxy, withProxy } from "../support/stories/proxy-story";

const hasEdit = (pod?: V1Pod) => pod?.spec!.containers[0].env!.some(({ name }) => name === "GOGC");

test("StatefulSets and Secrets that were edited are put back, and only a pod that runs on an edit is restarted", async (context) => {
    const stack = await PodStack.create(context);
    stack.declare("", { after: withProxy("size: 1") });
    const outputs = await upWithProxy(stack);
    const [a, b, c, proxy] = [...outputs.members.map(({ name }) => name), ...outputs.proxy.names];
    const patch = (kind: string, name: string, change: object) =>
        stack.kubectl("patch", kind, name, "-p", JSON.stringify(change));
    const specs = async () =>
        Promise.all(
            [a, b, c, proxy].map((name) => stack.kubectl("get", "statefulset", name, "-o", "jsonpath={.spec}")),
        );
    const restartedSince = async (lives: string[]) =>
        (await stack.lives()).filter((life) => !lives.includes(life)).map((life) => life.split("-0 ")[0]);
    const declared = await specs();

    await stack.kubectl("set", "image", `statefulset/${a}`, "etcd=localhost:1/etcd");
    await patch("statefulset", a, { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } });
    await stack.kubectl("set", "env", `statefulset/${b}`, "GOGC=50");
    await patch("statefulset", b, { spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } });
    await patch("statefulset", c, {
        spec: { template: { spec: { containers: [{ name: "etcd", livenessProbe: null }] } } },
    });
    await patch("secret", c, { data: { "peer-client.pem": null } });
    await stack.kubectl("scale", "statefulset", proxy, "--replicas=2");
    await patch("secret", proxy, { stringData: { "flag-namespace": "other/" } });
    await until("it runs on the edit", async () => {
        const pod = await stack.podOf({ name: b });
        return hasEdit(pod) && pod!.status!.containerStatuses?.[0].ready;
    });
    const [lives, witness] = [await stack.lives(), stack.witness(outputs)];

    const preview = await stack.ok("preview");
    for (const line of [
        `repair ${a}, where its StatefulSet was edited at spec.template.spec.containers[0].image, spec.persistent`,
        `restart ${b}`,
        `repair ${c}, where its StatefulSet was edited at spec.template.spec.containers[0].livenessProbe`,
        "peer-client.pem is missing",
        "its StatefulSet was scaled to 2 pods, and the flags in its Secret were edited",
    ])
        expect(preview).toContain(line);
    expect((await upWithProxy(stack)).members).toEqual(outputs.members);
    expect(await specs()).toEqual(declared);
    expect((await restartedSince(lives)).sort()).toEqual([b, proxy].sort());
    await stack.ok("preview", "--expect-no-changes");

    // What was put back is Pulumi's to change again, and its change is no drift.
    // Pulumi's update keeps the fields of any editor but kubectl, which must not make them part of the copy.
    const env = { spec: { containers: [{ name: "etcd", env: [{ name: "GOGC", value: "50" }] }] } };
    const edit = { spec: { template: env, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } };
    await stack.kubectl("patch", "statefulset", c, "--field-manager=dashboard", "-p", JSON.stringify(edit));
    stack.declare('version: "3.7.4"', { after: withProxy("size: 1") });
    expect(await stack.ok("up", "--yes")).not.toContain(`repair ${a}`);
    expect(await specs()).toEqual(declared.map((spec) => spec.replaceAll(outputs.version, "3.7.4")));
    expect((await stack.outputs()).members).toEqual(outputs.members);
    expect(hasEdit(await stack.podOf({ name: c }))).toBe(false);
    await witness.verify(outputs.clientUrls);
    await stack.kubectl("set", "image", `statefulset/${a}`, "etcd=localhost:1/etcd");
    expect(await stack.ok("preview")).toContain(`repair ${a}, where its StatefulSet was edited`);
});
