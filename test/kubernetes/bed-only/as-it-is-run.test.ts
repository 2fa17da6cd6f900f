// These label the bed's node, add images to it, or need a server on its address.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { startS3 } from "../../support/backups/s3";
import { contentsOf } from "../../support/clients/client";
import { kubectl, unique } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { startEmptyRegistry } from "../../support/platforms/registry";
import { FIRST_ID, LEVEL, makeStrict } from "../../support/platforms/strict-namespace";
import { throttle } from "../../support/platforms/throttle";
import { until } from "../../support/system/waiting";
import { UP } from "../../support/stack";

const NODE = "10.10.0.1";

/** Runs `up`, and calls `mend` once it has shown this status and its pod has waited that long. */
async function upWithDelay(stack: PodStack, status: RegExp, delayMs: number, mend: () => unknown) {
    const { printed, ended, child } = stack.start(...UP);
    const hasWaited = async () => {
        const pending = (await stack.pods()).find((pod) => pod.status!.phase === "Pending");
        const since = new Date(pending?.metadata!.creationTimestamp ?? Date.now()).getTime();
        return status.test(printed.output) && Date.now() - since > delayMs;
    };
    await until("it has waited", async () => child.exitCode !== null || hasWaited(), delayMs + 180_000, 1000);
    await mend();
    const { code, output } = await ended;
    expect(code, output).toBe(0);
    expect(output).toMatch(status);
}

describe.concurrent("pods", () => {
    test("work with the role `edit`, under a quota, OpenShift's ids, a sidecar and an HTTP proxy", async (context) => {
        const [stack, s3] = await Promise.all([PodStack.create(context), startS3(context, NODE)]);
        await stack.grant("edit");
        await makeStrict(context, stack);
        const pod = `labels: { team: "a" }, annotations: { owner: "b" },
            resources: { requests: { cpu: "10m", memory: "64Mi" }, limits: { memory: "1Gi" } }`;
        const base = `size: 2, backup: { s3: ${JSON.stringify(s3.location)}, every: "1d" }`;
        stack.pod = pod;
        const first = await stack.declare(base).up();
        const [from] = await s3.list("scheduled");
        await stack.ask(first.clientUrls[0], first, (etcd) => etcd.put("later").value("v").exec());
        expect((await stack.pods())[0].spec).toMatchObject({
            securityContext: { runAsUser: FIRST_ID, seLinuxOptions: { level: LEVEL } },
            containers: [{ name: "mesh" }, { name: "etcd" }],
        });
        await stack.ok("preview", "--expect-no-changes");

        const registry = await startEmptyRegistry(context);
        stack.pod = `${pod}, image: { repository: "${registry}/etcd" }`;
        stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
        expect(await stack.declare(base).fails(...UP)).toMatch(
            /not found[^]*put back as it was, on etcd \S+ and serves/,
        );
        delete stack.env.PULUMI_ETCD_SKIP_BACKUP;
        // The specs are as Pulumi left them, and even a pod that is made again stays on its earlier template.
        const images = await stack.kubectl("get", "statefulsets", "-o", "jsonpath={..containers[0].image}");
        expect(images.split(" ")).toEqual(Array(2).fill(`${registry}/etcd:v${first.version}`));
        await stack.kubectl("delete", "pods", "--all");
        await until("both serve again", async () => (await stack.behindEndpoint(first)).length === 2);

        stack.pod = pod;
        const restored = await stack.declare(`${base}, restore: { from: "${from}" }`).up();
        expect(await contentsOf(restored.clientUrls, stack.login(restored))).toEqual([]);
        await stack.destroy();
    });

    test("wait for a host that comes three minutes late, and for a registry that is down", async (context) => {
        const stack = await PodStack.create(context);
        const label = unique("pool");
        stack.pod = `nodeSelector: { "${label}": "etcd" }`;
        await upWithDelay(stack.declare("size: 1"), /to be placed: its pod cannot be scheduled/, 180_000, () =>
            kubectl("label", "node", "node", `${label}=etcd`),
        );

        const { version, members } = await stack.outputs();
        const repository = `localhost:1/${label}`;
        stack.pod = `image: { repository: "${repository}" }, securityContext: { runAsUser: 4242, fsGroup: 4242 }`;
        const images = ["gcr.io/etcd-development/etcd", repository].map((name) => `${name}:v${version}`);
        await upWithDelay(stack.declare("size: 1"), /to be placed: (ErrImagePull|ImagePullBackOff)/, 20_000, () =>
            execFileSync("ctr", ["-n", "k8s.io", "images", "tag", ...images]),
        );
        expect((await stack.podOf(members[0]))!.spec).toMatchObject({
            containers: [{ image: images[1] }],
            securityContext: { runAsUser: 4242, runAsGroup: 65532 },
        });
        await stack.expectLive(await stack.outputs());
    });

    test("are made, changed and destroyed through an API server that throttles", async (context) => {
        const stack = await PodStack.create(context);
        const refusals = await throttle(context, stack.namespace);
        const first = await stack.declare().up();
        const witness = stack.witness(first);
        const replaced = await stack.declare(`replace: ["${first.members[0].name}"]`).up();
        await witness.verifyWrites(replaced.clientUrls);
        await witness.stop();
        await stack.destroy();
        expect(await refusals()).toBeGreaterThan(0);
    });

    test("name a missing default class, and keep out of each other's zone if they must", async (context) => {
        const stack = await PodStack.create(context);
        stack.storage = "className: undefined";
        expect(await stack.declare("size: 1").fails(...UP)).toMatch(
            /no default storage class\. Set `storage.className`/,
        );

        await kubectl("label", "--overwrite", "node", "node", "topology.kubernetes.io/zone=a");
        stack.storage = "";
        stack.pod = 'zones: "required"';
        await stack.declare("size: 1").up();
        expect(await stack.declare('size: 2, timeouts: { place: "20s" }').fails(...UP)).toMatch(
            /after 20 s \(`timeouts.place`\), its pod cannot be scheduled: .*anti-affinity/,
        );
    });
});
