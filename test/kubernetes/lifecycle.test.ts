import { expect, test } from "vitest";
import { expectNoSecrets } from "../support/checks/secrets";
import { BED, storageClass } from "../support/platforms/kubectl";
import { PodStack } from "../support/platforms/pod-stack";
import { expectEventually, until } from "../support/system/waiting";
import { UP } from "../support/stack";

const name = "My-Control-Plane-2-with-a-Very-Long-Name-of-60-Characters-42";

test("pods grow, shrink, take new resources and another class, and leave nothing, with no write lost", async (context) => {
    const stack = await PodStack.create(context);
    const up = (args = "") => stack.declare(args, { name }).up();
    const claims = (field: string) => stack.kubectl("get", "pvc", "-o", `jsonpath={.items[*].spec.${field}}`);
    const budget = () => stack.kubectl("get", "pdb", "-o", "jsonpath={.items[*].spec.minAvailable}");

    expect(await stack.declare("", { name }).ok("preview")).toContain("7. promote");
    const first = await up();
    if (BED)
        expect(stack.transcript).toContain("The loss of the host node would cost the quorum, since it has 3 of the 3");
    const witness = stack.witness(first);
    const firstLives = await stack.lives();
    expect(await stack.behindEndpoint(first)).toEqual(first.members.map((member) => member.name));
    expect(await budget()).toBe("2");

    await up("size: 5");
    expect(await budget()).toBe("4");
    await up("size: 3");
    await stack.expectOnly(
        first.members.map((member) => `persistentvolumeclaim/data-${member.name}-0`),
        "pvc",
    );
    await up("size: 5");
    expect(await stack.lives()).toEqual(expect.arrayContaining(firstLives));
    await up("size: 3");
    await stack.ok("refresh", "--yes", "--skip-preview");
    await stack.ok("preview", "--expect-no-changes");

    // Kubernetes holds the pods at their old template, even one that it has to make again.
    stack.pod =
        'resources: { requests: { memory: "64Mi" } }, labels: { team: "a" }, annotations: { note: "$(x) \'y\'" }';
    const memory = async () => (await stack.pods()).map(({ spec }) => spec!.containers[0].resources?.requests?.memory);
    await stack.declare("", { name }).ok(...UP, "--target", "**:StatefulSet::**");
    await stack.kubectl("delete", "pod", `${first.members[0].name}-0`);
    await until("it is back", async () => (await stack.behindEndpoint(first)).length === 3);
    expect(await memory()).toEqual([undefined, undefined, undefined]);
    expect((await stack.lives()).slice(1)).toEqual(firstLives.slice(1));

    const plan = await stack.ok("preview");
    expect(plan.match(/\d\. restart \S+, with its new template/g)).toHaveLength(3);
    expect((await up()).members).toEqual(first.members);
    expect(await memory()).toEqual(["64Mi", "64Mi", "64Mi"]);

    stack.storage = 'size: "2Gi"';
    const lives = await stack.lives();
    expect(await stack.declare("", { name }).ok(...UP)).toContain(
        `The volume of ${first.members[0].name} stays at 1Gi`,
    );
    expect(await stack.lives()).toEqual(lives);

    stack.className = await storageClass(context, { allowVolumeExpansion: true });
    const moved = await up();
    expect(moved).toMatchObject({ clusterId: first.clusterId, endpoint: first.endpoint });
    await expectEventually(() => claims("storageClassName"), Array(3).fill(stack.className).join(" "));
    expect(await claims("resources.requests.storage")).toBe("2Gi 2Gi 2Gi");

    stack.storage = 'size: "3Gi"';
    const movedLives = await stack.lives();
    await up();
    expect(await claims("resources.requests.storage")).toBe("3Gi 3Gi 3Gi");
    expect(await stack.lives()).toEqual(movedLives);

    await witness.verify(moved.clientUrls);

    expectNoSecrets(stack);
    await stack.destroy();
});
