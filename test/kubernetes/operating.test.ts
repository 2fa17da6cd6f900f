import { describe, expect, test } from "vitest";
import { servedCertificate } from "../support/clients/client";
import { Command } from "../support/command";
import { PodStack } from "../support/platforms/pod-stack";
import { expectEventually } from "../support/system/waiting";
import { UP } from "../support/stack";
import { lookAround, maintainLeader } from "../support/stories/operating";
import { expectShutOut, mark, reclaiming, STEPS, upKilledAtEach } from "../support/stories/reclaim";

const namesOf = ({ members }: { members: { name: string }[] }) => members.map(({ name }) => name).sort();

describe.concurrent("on pods", () => {
    test("etcd-cluster works with the documented Role, through port-forward", async (context) => {
        const stack = await PodStack.create(context);
        const command = new Command(context, stack);
        const outputs = await stack.declare().up();
        await command.useKit();
        await lookAround(command, outputs);
        expect(await command.exits(2, "each", "--", "true")).toContain("use `etcd-cluster maintenance`");
        await maintainLeader(
            { stack, command, outputs },
            (args) => stack.declare(args),
            async (name) => {
                expect(await stack.podOf({ name })).toBeUndefined();
                await expectEventually(
                    () => stack.behindEndpoint(outputs),
                    namesOf(outputs).filter((other) => other !== name),
                );
                expect(await command.exits(1, "logs", name)).toContain("it is stopped");
            },
        );
        const before = await stack.lives();
        await command.ok("restart", "main-0", "--yes");
        expect((await stack.lives()).map((life, slot) => life === before[slot])).toEqual([false, true, true]);
        expect((await command.json("doctor")).code).toBe(0);

        // A run that changes the StatefulSets and stops before Membership.
        await stack.declare('version: "3.7.4"').ok(...UP, "--target", "**:Release::*", "--target", "**:StatefulSet::*");
        expect(await command.exits(1, "restart", "--yes")).toContain("a change that no run has tried");
        await stack.destroy();
    });

    test("a reclaim moves to new pods behind the old endpoint, though it is killed at each step", async (context) => {
        const stack = await PodStack.create(context);
        const command = new Command(context, stack);
        const old = await stack.declare().up();
        const [expectSame, kit] = [await mark(stack, old), await command.saveKit()];
        const witness = stack.witness(old);

        await stack.add("second");
        const preview = await stack.declare(reclaiming(kit)).ok("preview");
        expect(preview).toContain("Its members move to new nodes");
        expect((await upKilledAtEach(stack, STEPS)).length).toBeGreaterThanOrEqual(5);
        const moved = await expectSame();
        expect(namesOf(moved).filter((name) => namesOf(old).includes(name))).toEqual([]);

        expect(await expectShutOut(stack, () => stack.declare())).toContain("pulumi stack rm --force");
        await expectEventually(() => stack.behindEndpoint(old), namesOf(moved));
        const served = await servedCertificate(moved.clientUrls[0], stack.login(old));
        expect(served.checkHost(new URL(old.endpoint!).hostname)).toBeDefined();

        const fresh = await command.saveKit("fresh.kit");
        expect(await stack.declare(reclaiming(fresh)).ok("preview")).not.toContain("delete these");
        await stack.declare().ok(...UP);
        const named = [...preview.matchAll(/^ +([A-Z]\w+) etcd-test-\w+\/(\S+)$/gm)].map(
            ([, kind, name]) => `${kind}/${name}`,
        );
        await stack.kubectl("delete", ...new Set(named));
        await witness.verify(moved.clientUrls);
        await stack.destroy();
    });
});
