import { describe, expect, test } from "vitest";
import { onVoter } from "../../dynamic-providers/cluster/route";
import type { Access } from "../../etcd/client/access";
import type { Copy } from "../../reconciler/stored/copies";
import { EngineRun, HookedCluster, type Resource } from "./harness";

// With auth off, a delete restarts no member.
const options = { auth: false };
const cluster = HookedCluster.shared({ options });
const ask: <Result>(use: Parameters<typeof onVoter<Result>>[3]) => Promise<Result> = (use) =>
    onVoter(new EngineRun().run, cluster.route, 5000, use);

/** A `--target` run that has the route, from some other credential, and knows nothing else of the program. */
function targeted() {
    const command = new EngineRun();
    command.run.cluster(cluster.route.identity).lendRoute(cluster.route);
    return command;
}

let count = 0;

describe.for([
    {
        kind: "User",
        rights: { roles: [] },
        read: (access: Access, name: string) => access.rolesOf(name),
        makeByHand: (access: Access, name: string) => access.putUser(name, [], undefined, false),
    },
    {
        kind: "Role",
        rights: { permissions: [{ prefix: "/app/", access: "read" }] },
        read: (access: Access, name: string) => access.rangesOf(name),
        makeByHand: (access: Access, name: string) => access.putRole(name, []),
    },
] as const)("a $kind", ({ kind, rights, read, makeByHand }) => {
    type Entry = Resource<typeof kind>;

    /** One with a name of its own, as a finished `up` leaves it. */
    async function created({ isTakenOver = false } = {}) {
        const name = `name-${count++}`;
        const title = `${kind.toLowerCase()} "${name}"`;
        const common = { cluster: cluster.route, pkiId: cluster.pki.id, isAuthChosen: true, declaredAs: title };
        const inputs = (resource = "old") => ({ ...common, ...rights, name, ownUrn: `urn:${kind}::${resource}` });
        if (isTakenOver) await ask((voter) => makeByHand(voter.access, name));
        const old = await new EngineRun().register(kind, inputs());
        const copy = () => ask((_voter, copies) => copies.read<Copy & { stamp?: string }>(title));
        return {
            old,
            inputs,
            title,
            successor: (command: EngineRun, change: "--replace" | "rename") =>
                change === "rename"
                    ? command.register(kind, inputs("new"))
                    : command.register(kind, inputs(), old, { replace: true }),
            /** Makes the copy and these states what the last release without stamps wrote. */
            async unstamp(...entries: Entry[]) {
                for (const { state } of entries) delete state.stamp;
                const unstamped = { ...(await copy())!, stamp: undefined };
                await ask((_voter, copies) => copies.put(unstamped));
            },
            rights: () => ask<unknown>((voter) => read(voter.access, name)),
            async expectLive() {
                expect(await ask<unknown>((voter) => read(voter.access, name))).toBeDefined();
                expect(await copy()).toBeDefined();
            },
            async expectGone() {
                expect([await ask<unknown>((voter) => read(voter.access, name)), await copy()]).toEqual([
                    undefined,
                    undefined,
                ]);
            },
        };
    }

    /** A command that has registered the Cluster, for a program with these labels. */
    async function withCluster(...credentials: string[]) {
        const command = new EngineRun();
        await cluster.register(command, { options, credentials });
        return command;
    }

    describe.for(["--replace", "rename"] as const)("under %s", (change) => {
        test.for([
            ["the same process", "stamped"],
            ["the same process", "unstamped"],
            ["another process", "stamped"],
            ["another process", "unstamped"],
        ])("outlives the old delete in %s, from %s state, and goes with its successor", async ([process, age]) => {
            const { old, successor, unstamp, expectLive, expectGone } = await created();
            if (age === "unstamped") await unstamp(old);
            const command = new EngineRun();
            const next = await successor(command, change);
            if (process === "the same process") await command.delete(old);
            else await expect(targeted().delete(old)).rejects.toThrow("[cluster-left-out]");
            await expectLive();
            await targeted().delete(next);
            await expectGone();
        });

        test("outlives the old delete in a `--target` run that leaves out the successor", async () => {
            const { old, title, successor, expectLive } = await created();
            await successor(await withCluster(title), change);
            const command = await withCluster(title);
            await command.delete(old);
            await expectLive();
            expect(command.lines).toContain(`The ${title} stays: another resource of this stack has taken it over.`);
        });

        test("outlives a delete that a release without stamps left pending, with no update", async () => {
            const { old, inputs, successor, unstamp, expectLive } = await created();
            const next = await successor(new EngineRun(), change);
            await unstamp(old, next);
            const command = new EngineRun();
            await command.register(kind, inputs(change === "rename" ? "new" : "old"), next);
            await command.delete(old);
            await expectLive();
            expect(command.steps).toEqual([`delete ${kind}`]);
        });

        test("is made again after a delete that came before its successor", async () => {
            const { old, successor, expectLive, expectGone } = await created();
            const command = targeted();
            await command.delete(old);
            await expectGone();
            await successor(command, change);
            await expectLive();
        });
    });

    test.for(["old", "successor"])("goes when both resources are deleted, the %s one first", async (first) => {
        const { old, successor, expectGone } = await created();
        const both = [old, await successor(new EngineRun(), "rename")];
        for (const entry of first === "old" ? both : both.toReversed()) await (await withCluster()).delete(entry);
        await expectGone();
    });

    test("goes when it leaves the program after its successor's create was killed", async () => {
        const { old, title, successor, expectGone } = await created();
        await successor(await withCluster(title), "--replace");
        await (await withCluster()).delete(old);
        await expectGone();
    });

    test("goes back to the old resource when a rename is undone halfway", async () => {
        const { old, inputs, title, successor, expectLive, expectGone } = await created();
        const dropped = await successor(new EngineRun(), "rename");
        const kept = await new EngineRun().register(kind, inputs(), old);
        await (await withCluster(title)).delete(dropped);
        await expectLive();
        await targeted().delete(kept);
        await expectGone();
    });

    test("goes with a resource that has no stamp", async () => {
        const { old, unstamp, expectGone } = await created();
        await unstamp(old);
        await targeted().delete(old);
        await expectGone();
    });

    test("that was made by hand gets its rights back from the successor's delete", async () => {
        const { old, title, successor, rights } = await created({ isTakenOver: true });
        const next = await successor(new EngineRun(), "rename");
        await (await withCluster(title)).delete(old);
        await targeted().delete(next);
        expect(await rights()).toEqual([]);
    });

    test("stores nothing of the way to its cluster, and refuses a delete that has no other", async () => {
        const { old, expectLive } = await created();
        expect(JSON.stringify(old)).not.toContain(cluster.route.identity.signingKey);
        await expect(new EngineRun().delete(old)).rejects.toThrow("[cluster-left-out]");
        await expectLive();
    });

    test("that an earlier release stored with the route drops it in one update, or is deleted by it", async () => {
        const { old, inputs, expectGone } = await created();
        const earlier = { ...old, inputs: inputs(), state: { ...old.state, token: undefined, cluster: cluster.route } };
        const command = new EngineRun();
        expect(await command.register(kind, inputs(), earlier)).toEqual(old);
        expect(command.steps).toEqual([`update ${kind}`]);
        await new EngineRun().delete(earlier);
        await expectGone();
    });

    test("is refused a name that another resource declares", async () => {
        const { old, inputs } = await created();
        const command = new EngineRun();
        await command.register(kind, inputs(), old);
        await expect(command.register(kind, inputs("twin"))).rejects.toThrow("Pass another `name` to one of them.");
    });
});
