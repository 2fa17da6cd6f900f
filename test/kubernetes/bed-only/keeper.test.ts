import { expect, test } from "vitest";
import { expectNoSecrets } from "../../support/checks/secrets";
import { Command } from "../../support/command";
import { kubectl } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { ON_WORKERS, startWorkers } from "../../support/platforms/workers";
import { processes, signalIfAlive } from "../../support/system/processes";
import { until } from "../../support/system/waiting";
import { UP } from "../../support/stack";
import { healWithNobodyWatching, votesAgain, withKeeper } from "../../support/stories/keeper";

const keeperPod = async (stack: PodStack) =>
    (await stack.pods()).find(({ metadata }) => metadata!.name!.includes("-keeper-") && !metadata!.deletionTimestamp)!;

test("a Keeper heals pods with nobody watching, with a Role for its duties alone", async (context) => {
    const stack = await PodStack.create(context);
    const command = new Command(context, stack);
    const args = 'certificates: { lifetime: "3m" }';
    await stack.declare(args, withKeeper()).ok(...UP);
    const outputs = await stack.outputs();
    const bed = {
        stack,
        command,
        async wipe({ name }: { name: string }) {
            await stack.kubectl("delete", "pvc", `data-${name}-0`, "--wait=false");
            await stack.kubectl("delete", "pod", `${name}-0`, "--wait=false");
        },
        async stop({ name }: { name: string }) {
            const { uid } = (await stack.podOf({ name }))!.metadata!;
            await stack.kubectl("scale", "statefulset", name, "--replicas=0");
            await until("its pod has gone", async () => (await stack.podOf({ name }))?.metadata!.uid !== uid);
        },
        async killKeeper() {
            // The bed has a process namespace of its own, and this file runs alone in it.
            const [keeper, other] = processes().filter(({ command }) => command.endsWith("/etc/keeper/kit.json"));
            expect(other).toBeUndefined();
            signalIfAlive(keeper.pid, "SIGKILL");
        },
        lives: () => stack.lives(),
    };
    const healed = await healWithNobodyWatching(bed, outputs, 180_000);
    const events = await stack.kubectl("get", "events", "--field-selector=source=etcd-keeper");
    expect(events).toMatch(new RegExp(`Normal +Repaired +statefulset/${outputs.members[1].name} +rejoin`));
    const log = await stack.kubectl("logs", (await keeperPod(stack)).metadata!.name!);
    expect(
        log
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line).event),
    ).not.toContain("note");
    expectNoSecrets(stack);

    const account = `--as=system:serviceaccount:${stack.namespace}:${(await keeperPod(stack)).spec!.serviceAccountName}`;
    const may = (action: string) =>
        stack.kubectl("auth", "can-i", ...action.split(" "), account).then(Boolean, () => false);
    const claim = `delete pvc/data-${healed.members[0].name}-0`;
    const actions = [claim, "get secret/other", "create pods", "create pods --subresource=exec", "get nodes"];
    expect(await Promise.all(actions.map(may))).toEqual([true, false, false, false, false]);
    await stack.declare("", withKeeper("duties: { rejoin: false, rebuild: false, renew: false }")).ok(...UP);
    expect(await may(claim)).toBe(false);
    await bed.stop(healed.members[2]);
    await until(
        "it is started again",
        async () => (await stack.behindEndpoint(healed)).length === 3 && stack.podOf(healed.members[2]),
    );
    await stack.kubectl("scale", "deployment", "--all", "--replicas=0");
    await until("the keeper has gone", async () => (await stack.pods()).length === 3);
    expect(await stack.ok(...UP)).toContain("does not run");
    expect((await keeperPod(stack)).status!.phase).toBe("Running");
    await stack.ok("preview", "--expect-no-changes");
    await stack.destroy();
    expect(await stack.names("serviceaccounts,roles,rolebindings")).not.toContainEqual(
        expect.stringContaining("keeper"),
    );
});

test("a Keeper moves a member whose host is gone, if it is asked to", async (context) => {
    const powerOff = await startWorkers(context, ["a1", "b1", "c1", "d1"], { withNode: true });
    const stack = await PodStack.create(context, { volumes: 8, zones: ["a", "b", "c", "d"] });
    stack.pod = ON_WORKERS;
    stack.storage = "retain: true";
    expect(await stack.declare("", withKeeper('moveAfter: "10s"')).fails("preview")).toContain("`storage.retain`");
    stack.storage = "";
    await stack.declare("", withKeeper('moveAfter: "10s"')).ok(...UP);
    const outputs = await stack.outputs();
    const hostOf = async (member: { name: string }) => (await stack.podOf(member))!.spec!.nodeName!;
    const hosts = await Promise.all(outputs.members.map(hostOf));
    // If the keeper shares a host with a member, that host is the one to lose.
    const slot = Math.max(0, hosts.indexOf((await keeperPod(stack)).spec!.nodeName!));
    const witness = stack.witness(outputs);

    await powerOff(hosts[slot]);
    await votesAgain(stack, outputs, outputs.members[slot], 360_000);
    expect(hosts).not.toContain(await hostOf(outputs.members[slot]));
    await witness.verifyWrites(outputs.clientUrls);
    await kubectl("delete", "node", hosts[slot]);
    expect(await stack.ok(...UP)).not.toMatch(/step \d+ of/);
    await stack.destroy();
});
