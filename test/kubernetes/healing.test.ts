import { describe, expect, test } from "vitest";
import { memberList } from "../support/clients/client";
import { admin } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { expectEventually, until } from "../support/system/waiting";
import { UP } from "../support/stack";

describe("pods", () => {
    test("return by themselves with their claims, and through `pulumi up` without", async (context) => {
        const stack = await PodStack.create(context);
        const first = await stack.declare().up();
        const [a, b, c] = first.members;
        const witness = stack.witness(first);
        const serving = (...members: { name: string }[]) =>
            expectEventually(
                () => stack.behindEndpoint(first),
                members.map(({ name }) => name),
            );
        const evict = ({ name }: { name: string }) =>
            admin.create(`/api/v1/namespaces/${stack.namespace}/pods/${name}-0/eviction`, {
                apiVersion: "policy/v1",
                kind: "Eviction",
                metadata: { name: `${name}-0` },
            });
        const allowed = () => stack.kubectl("get", "pdb", "-o", "jsonpath={.items[*].status.disruptionsAllowed}");

        await until("the budget has counted the pods", async () => (await allowed()) === "1");
        const { uid } = (await stack.podOf(a))!.metadata!;
        await evict(a);
        await until("it is made again", async () => ((await stack.podOf(a))?.metadata!.uid ?? uid) !== uid);
        await serving(a, b, c);

        witness.outageExpected = true;
        await stack.kubectl("delete", "pods", "--all");
        await serving(a, b, c);
        await stack.expectLive(first);
        witness.outageExpected = false;

        await stack.kubectl("delete", "pvc", `data-${a.name}-0`, "--wait=false");
        await stack.kubectl("delete", "pod", `${a.name}-0`);
        await until(
            "etcd has refused the empty disk",
            async () => (await stack.podOf(a))?.status!.containerStatuses?.[0].restartCount,
        );
        await serving(b, c);
        await until("the budget has seen it", async () => (await allowed()) === "0");
        await expect(evict(b)).rejects.toThrow("would violate the pod's disruption budget");
        expect(await stack.ok("preview")).toContain(`remove ${a.name}, which has lost its data`);
        const healed = await stack.up();
        expect(healed.members.map(({ id }, slot) => id === first.members[slot].id)).toEqual([false, true, true]);

        // Without a quorum a pod passes the check that liveness makes, and gets no traffic.
        witness.outageExpected = true;
        await stack.kubectl("scale", "statefulset", a.name, b.name, "--replicas=0");
        await until("they are gone", async () => (await stack.pods()).length === 1);
        await stack.kubectl("delete", "pod", `${c.name}-0`);
        await until("it has passed /livez", async () => (await stack.podOf(c))?.status!.containerStatuses?.[0].started);
        const { livenessProbe, startupProbe } = (await stack.podOf(c))!.spec!.containers[0];
        expect(livenessProbe!.httpGet).toEqual(startupProbe!.httpGet);
        // It reads no key, which a defragmentation would block.
        const checksAt = async (path: string) =>
            stack.kubectl(
                "get",
                "--raw",
                `/api/v1/namespaces/${stack.namespace}/pods/${c.name}-0:2381/proxy${path}verbose`,
            );
        expect(await checksAt("/livez?")).toContain("serializable_read ok");
        expect(await checksAt(`${livenessProbe!.httpGet!.path}&`)).not.toContain("serializable_read ok");
        await serving();
        const [survivor] = await stack.lives();
        expect((await stack.up()).members).toEqual(healed.members);
        expect(await stack.lives()).toContain(survivor);

        await witness.verify(healed.clientUrls);
        await stack.kubectl("delete", "statefulset", b.name);
        await until("its pod and its ticket are gone", async () => (await stack.names("pods,secrets")).length === 4);
        expect((await stack.up("--refresh")).members).toEqual(healed.members);
    });

    test("survive a template that cannot run and a --replace, and keep their volume when asked to", async (context) => {
        const stack = await PodStack.create(context);
        stack.storage = "retain: true";
        const first = await stack.declare("size: 1").up();
        const [{ name, clientUrl }] = first.members;
        await stack.ask(clientUrl, first, (etcd) => etcd.put("kept").value("yes"));
        const lives = await stack.lives();

        expect(await stack.fails(...UP, "--replace", stack.urn("StatefulSet", "main-0"))).toMatch(
            /field conflict|already exists/,
        );
        expect(await stack.lives()).toEqual(lives);

        stack.pod = 'priorityClassName: "no-such-class"';
        expect(await stack.declare("size: 1").fails(...UP)).toContain("Kubernetes refuses its pod");
        stack.pod = "";
        await stack.declare("size: 1").up();
        stack.pod = 'image: { repository: "localhost:1/etcd" }';
        expect(await stack.declare('size: 1, timeouts: { place: "20s" }').fails(...UP)).toMatch(
            /it cannot start: after 20 s .*(ErrImagePull|ImagePullBackOff)/,
        );
        stack.pod = "";
        expect(await stack.declare('size: 1, version: "3.7.4"').up()).toMatchObject({ members: first.members });
        expect(await stack.ask(clientUrl, first, (etcd) => etcd.maintenance.status())).toMatchObject({
            version: "3.7.4",
        });
        expect(await stack.ask(clientUrl, first, (etcd) => etcd.get("kept").string())).toBe("yes");
        expect(await stack.ask(clientUrl, first, memberList)).toHaveLength(1);

        await stack.ok("destroy", "--yes", "--skip-preview");
        await stack.expectOnly([`persistentvolumeclaim/data-${name}-0`]);
    });
});
