// Five more real kubelets, in three zones. A volume is tied to its zone, as a cloud's is.
import { expect, test } from "vitest";
import { kubectl } from "../../support/platforms/kubectl";
import { PodStack } from "../../support/platforms/pod-stack";
import { ON_WORKERS, startWorkers } from "../../support/platforms/workers";
import { until } from "../../support/system/waiting";
import { UP, type Outputs } from "../../support/stack";

type Spread = Outputs & { survives: string; locations: Record<string, { host: string; zone: string }> };
const after = "Object.assign(module.exports, { survives: cluster.survives, locations: cluster.locations });";

const zonesOf = ({ members, locations }: Spread) => members.map(({ name }) => locations[name].zone);
const inZone = (outputs: Spread, zone: string) => outputs.members[zonesOf(outputs).indexOf(zone)];

test(
    "pods keep their spread through a shrink, a replacement, a drain and a lost host",
    { timeout: 1_500_000 },
    async (context) => {
        const powerOff = await startWorkers(context, ["a1", "a2", "b1", "b2", "c1"]);
        const stack = await PodStack.create(context, { volumes: 18, zones: ["a", "b", "c"] });
        await stack.allowNodes();
        stack.pod = ON_WORKERS;
        const up = (args: string) => stack.declare(args, { after }).up() as Promise<Spread>;

        const five = await up("size: 5");
        expect(stack.transcript).toContain(
            "With 5 voters on 5 hosts in 3 zones, the cluster survives the loss of any one zone.",
        );
        expect(five.survives).toBe("the loss of any one zone");

        // Another zone has as few members as this one, so only the predecessor can draw the new pod here.
        const fourth = five.members[3];
        const replaced = await up(`size: 5, replace: ["${fourth.name}"]`);
        expect(replaced.members[3].name).not.toBe(fourth.name);
        expect(zonesOf(replaced)).toEqual(zonesOf(five));

        expect(await stack.declare("", { after }).ok("preview")).toContain("3 voters on 3 hosts in 3 zones");
        const three = await up("");
        expect(zonesOf(three).sort()).toEqual(["a", "b", "c"]);
        const witness = stack.witness(three);

        const [moved, lost] = [inZone(three, "a"), inZone(three, "b")];
        const drained = three.locations[moved.name].host;
        await kubectl("drain", drained, "--timeout=120s");
        await until("it serves again", async () => (await stack.behindEndpoint(three)).length === 3, 120_000);
        expect((await stack.podOf(moved))!.spec!.nodeName).toBe(drained === "a1" ? "a2" : "a1");
        await stack.ok("preview", "--expect-no-changes");

        const dead = three.locations[lost.name].host;
        await powerOff(dead);
        await until(
            "Kubernetes has noticed",
            async () => (await stack.behindEndpoint(three)).length === 2,
            180_000,
            1000,
        );
        const survivor = three.locations[inZone(three, "c").name].host;
        await expect(kubectl("drain", survivor, "--timeout=3s")).rejects.toThrow(/disruption budget/);
        await kubectl("uncordon", survivor);

        const healed = await up(`replace: ["${lost.name}"]`);
        expect(zonesOf(healed)).toEqual(zonesOf(three));
        expect(healed.locations[inZone(healed, "b").name].host).not.toBe(dead);
        await witness.verifyWrites(healed.clientUrls);
        await witness.stop();

        // Zone b has no host left to take a new pod.
        await kubectl("cordon", "b1", "b2");
        const crowding = await stack.declare(`replace: ["${inZone(healed, "b").name}"]`, { after }).ok(...UP);
        expect(crowding).toMatch(/The loss of the (host|zone) \w+ would cost the quorum/);
        expect(((await stack.outputs()) as Spread).survives).not.toContain("zone");
        await stack.destroy();
    },
);
