import { describe, expect, test } from "vitest";
import { Connections } from "../../drivers/connections";
import type { Driver } from "../../drivers/driver";
import { reconcile } from "../../reconciler/reconcile";
import type { NodeSpec } from "../../spec/node-spec";
import { BLANK_ARGUMENTS } from "../../spec/spec";
import { memberList } from "../support/clients/client";
import { grpcProxy } from "../support/clients/proxies";
import { BED, storageClass } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { until } from "../support/system/waiting";
import { UP } from "../support/stack";

describe("a pod", () => {
    test("that cannot start fails its join with the evidence, and the voter is untouched", async (context) => {
        const stack = await PodStack.create(context);
        const first = await stack.declare("size: 1").up();
        const witness = stack.witness(first);
        const lives = await stack.lives();
        const failsWith = async (evidence: RegExp, args = "size: 2", cause = "") => {
            // Were it left to a deadline, the error would say so.
            const output = await stack.declare(args).fails(...UP);
            expect(output).toMatch(new RegExp(`Joining main-\\S+ failed: it cannot start: ${cause}${evidence.source}`));
            expect(await stack.lives()).toEqual(lives);
            expect(await stack.ask(first.clientUrls[0], first, memberList)).toMatchObject(first.members);
        };

        const isNeverPlaced = (evidence: RegExp, size = 2) =>
            failsWith(evidence, `size: ${size}, timeouts: { place: "20s" }`, "after 20 s \\(`timeouts.place`\\), ");

        // The later joins get past the scheduler only if the claim is made again. Other clusters may grant any size.
        stack.storage = 'size: "100000Ti"';
        if (BED) await isNeverPlaced(/its pod cannot be scheduled: .*persistent volumes/);
        stack.storage = "";
        stack.pod = 'image: { repository: "localhost:1/etcd" }';
        await isNeverPlaced(/(ErrImagePull|ImagePullBackOff)[^]*event Failed: Failed to pull image/);
        stack.pod = 'nodeSelector: { disk: "none" }';
        await isNeverPlaced(/its pod cannot be scheduled[^]*event FailedScheduling: .*node affinity\/selector/);
        stack.pod = 'priorityClassName: "no-such-class"';
        await failsWith(/Kubernetes refuses its pod: .*no PriorityClass/);
        stack.pod = "";
        await failsWith(
            /etcd exited with code 1[^]*invalid auth options/,
            'size: 2, settings: { "auth-token": "jwt,sign-method=RS256,priv-key=/no/such/key" }',
        );
        const { className } = stack;
        stack.className = await storageClass(context, { volumes: 0 });
        await isNeverPlaced(/its pod cannot be scheduled: .*persistent volumes/, 1);

        stack.className = className;
        await witness.verify((await stack.declare("size: 2").up()).clientUrls);
        await stack.destroy();
    });

    test("that waits for its turn has a host and a volume by then, and its placeholder goes whatever happens", async (context) => {
        const stack = await PodStack.create(context);
        const placeholders = async () =>
            (await stack.pods()).filter(({ metadata }) => metadata!.name!.endsWith("-next"));
        // The founder then waits for as long as the test needs.
        stack.pod = 'image: { repository: "localhost:1/etcd" }';
        const failing = stack.declare('size: 3, timeouts: { place: "30s" }').fails(...UP);
        await until(
            "both have a host",
            async () => (await placeholders()).filter(({ spec }) => spec!.nodeName).length === 2,
        );
        const phases = await stack.kubectl("get", "pvc", "-o", "jsonpath={.items[*].status.phase}");
        expect(phases.match(/Bound/g)!.length).toBeGreaterThanOrEqual(2);
        expect(await failing).toContain("timeouts.place");
        expect(await placeholders()).toEqual([]);

        stack.pod = "";
        await stack.declare("size: 5").up();
        expect(await placeholders()).toEqual([]);
        const started = await stack.kubectl(
            "get",
            "events",
            "-o",
            "name",
            "--field-selector=reason=Started,involvedObject.fieldPath=spec.initContainers{placeholder}",
        );
        expect(started).not.toBe("");
        await stack.destroy();
    });

    test("whose MemberAdd applies and is not answered is found and used, on 3.5 and by snapshot", async (context) => {
        const stack = await PodStack.create(context);
        const settings = { "experimental-snapshot-catchup-entries": 5, "snapshot-count": 10 };
        const args = `tls: false, version: "3.5.36", settings: ${JSON.stringify(settings)}`;
        const first = await stack.declare(`size: 1, ${args}`).up();
        const witness = stack.witness(first);
        await until("the log is compacted", () => witness.acknowledged.length > 30);
        await stack.declare(`size: 2, ${args}`).ok(...UP, "--target", "**::main-1");

        // The reconciler runs here, so that its calls can pass a proxy.
        const { resources } = JSON.parse(
            (await stack.start("stack", "export", "--show-secrets").ended).stdout,
        ).deployment;
        const members = resources.filter(({ type }: { type: string }) => type.endsWith(":Member"));
        const [identity, credentials] = ["identity", "credentials"].map((key) =>
            JSON.parse(members[0].outputs[key].plaintext),
        );
        const nodes = members.map(({ outputs }: { outputs: { node: NodeSpec } }) => outputs.node);
        let adds = 0;
        const after = (method: string) => method === "MemberAdd" && ++adds && "drop";
        const connections = new Connections();
        context.onTestFinished(() => connections.close());
        const loadDriver = connections.loadDriver.bind(connections);
        connections.loadDriver = async (node: NodeSpec): Promise<Driver> => {
            const driver = await loadDriver(node, credentials);
            const [reach, proxy] = [
                driver.reach.bind(driver),
                await grpcProxy(context, await driver.reach("client"), { after }),
            ];
            return Object.assign(driver, {
                reach: async (listener: "client" | "metrics") => (listener === "client" ? proxy : reach(listener)),
            });
        };
        const owner = stack.resources(":Membership")[0].id;
        const spec = { ...BLANK_ARGUMENTS, identity, nodes, version: "3.5.36", settings, owner };
        const { outcome } = await reconcile(spec, { clusterId: first.clusterId }, { intent: "converge", connections });

        expect(outcome.code).toBe("done");
        expect(adds).toBe(1);
        expect(await stack.kubectl("logs", `${first.members[0].name}-0`)).toContain("sent database snapshot");
        const lives = await stack.lives();
        await witness.verify((await stack.up()).clientUrls);
        expect(await stack.lives()).toEqual(lives);
    });
});
