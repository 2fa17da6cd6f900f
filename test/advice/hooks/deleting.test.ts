import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { EngineRun, HookedCluster, type Resource } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { handMadeCluster } from "../../support/hand-made";
import { etcdPidsUnder, killEtcdUnder } from "../../support/system/processes";

const membersIn = (resources: Resource[]) => resources.filter(({ kind }) => kind === "Member");

/** Pulumi deletes them side by side. Returns the errors. */
async function deleteAll(command: EngineRun, resources: Resource[]) {
    const results = await Promise.allSettled(resources.map((resource) => command.delete(resource)));
    return results.flatMap((result) => (result.status === "rejected" ? [result.reason as Error] : []));
}

describe.concurrent("deleting nodes", () => {
    test("one error names all the dead hosts, as the preview did, and `forceDelete` ends it", async (context) => {
        const cluster = HookedCluster.create(context);
        await cluster.up({ size: 5 });
        for (const { state } of cluster.nodes.slice(3)) await killEtcdUnder(state.folder);
        const command = () => new EngineRun().withoutRouteTo("main-3", "main-4");
        const argument = '`forceDelete: ["main-3", "main-4"]`';

        const first = command();
        const dead = membersIn(await cluster.register(first, { size: 3 }));
        expect(first.lines.join("\n")).toMatch(/will change the cluster and then fail.*main-3, main-4/);
        expect(first.lines.join("\n")).toContain(argument);
        // Under `--parallel 1`, the first failure ends the run.
        await expect(first.delete(dead[0])).rejects.toThrow(argument);

        await followAdvice("not-erased", {
            // In this run Membership has nothing to do, and no longer knows the two.
            async meet() {
                const second = command();
                await cluster.register(second, { size: 3 });
                const errors = await deleteAll(second, dead);
                expect(errors).toHaveLength(2);
                const advising = errors.filter(({ message }) => message.includes("forceDelete"));
                expect(advising).toHaveLength(1);
                expect(advising[0].message).toContain("main-3: no route to host\n  main-4: no route to host");
                throw advising[0];
            },
            advice: /add `forceDelete: (.*?)` to the Cluster and run `pulumi up`/,
            async follow([, names]) {
                const third = command();
                await cluster.register(third, { size: 3, inputs: { forceDelete: JSON.parse(names) } });
                expect(await deleteAll(third, dead)).toEqual([]);
            },
            expectHealthy: () => cluster.expectHealthy(3),
        });
    });

    test("`forceDelete` never erases a voter, which the advised `up` removes", async (context) => {
        const cluster = HookedCluster.create(context);
        const inputs = { forceDelete: ["main-1"] };
        await cluster.up({ size: 2 });
        const pids = etcdPidsUnder(cluster.folder);
        const { lines } = await cluster.up({ size: 2, inputs });
        expect(lines).toEqual([expect.stringContaining("`forceDelete` names main-1, which the program still has")]);

        await followAdvice("still-a-member", {
            // As under `--continue-on-error`: Membership is checked and fails, and the deletes run.
            async meet() {
                const command = new EngineRun();
                await command.register("Membership", cluster.membership.inputs, cluster.membership);
                await command.delete(cluster.members[1]).finally(() => {
                    expect(etcdPidsUnder(cluster.folder)).toEqual(pids);
                });
            },
            advice: /Run `pulumi up` with no `--target`/,
            follow: () => cluster.up({ size: 1, inputs }),
            expectHealthy: () => cluster.expectHealthy(1),
        });
    });

    test.for(["the variable", "the stored argument"])("a destroy gets past a dead host by %s", async (way, context) => {
        const cluster = HookedCluster.create(context);
        const isStored = way === "the stored argument";
        const timeouts = { destroy: "1s" };
        await cluster.up({
            size: 2,
            timeouts,
            data: { isBackupDeclined: true },
            inputs: isStored ? { forceDelete: ["main-1"] } : {},
        });
        await killEtcdUnder(cluster.nodes[1].state.folder);
        async function destroy(env = {}) {
            const command = new EngineRun(env).withoutRouteTo("main-1");
            await command.delete(cluster.membership);
            expect(await deleteAll(command, cluster.members)).toEqual([]);
        }
        const expectEnded = async () =>
            expect([etcdPidsUnder(cluster.folder), existsSync(cluster.nodes[0].state.folder)]).toEqual([[], false]);

        if (isStored) return destroy().then(expectEnded);
        await followAdvice("not-stopped", {
            meet: destroy,
            advice: /`(\w+)=(\S+) pulumi destroy`/,
            follow: ([, name, value]) => destroy({ [name]: value }),
            expectHealthy: expectEnded,
        });
    });

    test('"adopted" in `forceDelete` is refused while an adopted member answers', async (context) => {
        const { endpoints, clusterId, ca } = await handMadeCluster(context);
        const adopt = { endpoints, clusterId, ca, retire: false };
        const cluster = HookedCluster.create(context, { tls: true });
        const authorities = [{ name: "first" }];
        cluster.pki = await new EngineRun().register("Pki", { tls: true, authorities, adopt });
        const program = { version: "3.5.36", options: { authorities: ["first"] }, data: { adopt } };
        await followAdvice("adopted-still-running", {
            meet: () => cluster.up({ ...program, inputs: { forceDelete: ["adopted"] } }),
            advice: /Take "adopted" out of `forceDelete`/,
            follow: () => cluster.up(program),
            expectHealthy: () => cluster.expectHealthy(4),
        });
    });
});
