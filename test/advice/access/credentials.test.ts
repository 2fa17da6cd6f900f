import { expect, test } from "vitest";
import { onVoter } from "../../../dynamic-providers/cluster/route";
import { EngineRun, HookedCluster } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { killEtcdUnder } from "../../support/system/processes";

const program = { options: { auth: false } };
const cluster = HookedCluster.shared(program);

const inputsOf = (name: string, more: object) => ({
    cluster: cluster.route,
    pkiId: cluster.pki.id,
    name,
    ownUrn: `urn::${name}`,
    ...more,
});

/** The cluster needs no step, and the user has these roles. */
async function expectUser(name: string, roles: string[] | undefined) {
    await cluster.up(program);
    expect((await cluster.up(program)).steps).toEqual([]);
    expect(await onVoter(new EngineRun().run, cluster.route, 5000, ({ access }) => access.rolesOf(name))).toEqual(
        roles,
    );
}

test("a User with a role that etcd lacks is made once the Role is declared", () =>
    followAdvice("no-such-role", {
        meet: () => new EngineRun().register("User", inputsOf("app", { roles: ["reader"] })),
        advice: /has "(\w+)".*Declare a Role with that name, and pass its `name` output/,
        async follow([, name]) {
            const command = await cluster.up(program);
            const role = await command.register("Role", inputsOf(name, { permissions: [] }));
            await command.register("User", inputsOf("app", { roles: [role.state.name] }));
        },
        expectHealthy: () => expectUser("app", ["reader"]),
    }));

test("a User that a targeted run cannot make while the cluster is down is made by a plain `up`", async () => {
    await killEtcdUnder(cluster.folder);
    const impatient = { ...cluster.route, timeouts: { change: "1s" } };
    await followAdvice("credential-not-changed", {
        meet: () => new EngineRun().register("User", inputsOf("late", { roles: [], cluster: impatient })),
        advice: /create the user "late".*main-0.*stopped.*Run `pulumi up` with no `--target`/,
        follow: async () => (await cluster.up(program)).register("User", inputsOf("late", { roles: [] })),
        expectHealthy: () => expectUser("late", []),
    });
});

test("a User that a run without its Cluster cannot delete is deleted by a plain `up`", async () => {
    const user = await new EngineRun().register("User", inputsOf("leaving", { roles: [] }));
    await followAdvice("cluster-left-out", {
        meet: () => new EngineRun().delete(user),
        advice: /Take it out of the program, and run `pulumi up` with no `--target`/,
        follow: async () => (await cluster.up(program)).delete(user),
        expectHealthy: () => expectUser("leaving", undefined),
    });
});
