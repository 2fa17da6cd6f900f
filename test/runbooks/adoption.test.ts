import type { Etcd3 } from "etcd3";
import { describe, expect, test } from "vitest";
import { contentsOf, memberList, withClient } from "../support/clients/client";
import { handMadeCluster } from "../support/hand-made";
import { until } from "../support/system/waiting";
import { DESTROY, Stack, UP } from "../support/stack";
import { Witness } from "../support/clients/witness";

describe.concurrent("a hand-made cluster", () => {
    test("is joined with no restart, refuses a wrong id, and is left working by a destroy", async (context) => {
        const [stack, old] = await Promise.all([Stack.create(context), handMadeCluster(context)]);
        const declare = (adopt: object) =>
            stack.declare(
                `size: 1, version: "3.5.36", adopt: ${JSON.stringify({ endpoints: [old.endpoints[1]], ca: old.ca, ...adopt })}`,
            );
        const listed = () => withClient(old.endpoints[0], old.login, memberList);
        const keys = () => withClient(old.endpoints[0], old.login, (etcd) => etcd.getAll().keys());
        const before = await listed();

        expect(await declare({ clusterId: "f00" }).fails(...UP)).toContain(
            `\`adopt.clusterId\` is f00, but ${old.endpoints[1]} answers as the cluster ${old.clusterId}`,
        );
        expect([await listed(), await keys(), stack.resources(":Member")]).toEqual([before, ["theirs"], []]);
        const imported = await stack.fails("import", "--yes", "etcd-cluster:index:Cluster", "other", old.clusterId);
        expect(imported).toMatch(/error/);

        const witness = new Witness(context, old.endpoints, old.login);
        const decimal = BigInt(`0x${old.clusterId}`).toString();
        const clusterId = decimal.length > 16 ? decimal : old.clusterId;
        expect(await declare({ clusterId }).ok("preview")).toMatch(
            /Adopting the cluster \w+, with its members .*Node One[^]*1\. add main-0 \(new\) as a learner[^]*3\. promote/,
        );
        await stack.ok(...UP);
        const outputs = await stack.outputs();
        expect(outputs).toMatchObject({ clusterId: old.clusterId, clientUrls: { length: 1 } });
        expect(
            outputs.members
                .filter(({ adopted }) => adopted)
                .map(({ id }) => id)
                .sort(),
        ).toEqual(before.map(({ id }) => id).sort());
        expect(await withClient(outputs.clientUrls[0], old.login, memberList)).toHaveLength(4);
        await stack.ok("preview", "--expect-no-changes");

        await stack.destroy();
        await witness.verify(old.endpoints);
        expect(await listed()).toEqual(before);
        expect((await keys()).filter((key) => !key.startsWith("/witness"))).toEqual(["theirs"]);
        expect(old.running()).toBe(3);
        expect(stack.state() + stack.transcript).not.toContain("PRIVATE KEY");
    });

    test("gets no member whose quota is smaller than its database", async (context) => {
        const [stack, old] = await Promise.all([Stack.create(context), handMadeCluster(context)]);
        const adopt = JSON.stringify({ endpoints: old.endpoints, clusterId: old.clusterId, ca: old.ca });
        const put = (etcd: Etcd3) => etcd.put("large").value("v".repeat(1_200_000)).exec();
        await withClient(old.endpoints[0], old.login, put);
        // etcd writes its file at intervals.
        const status = () => withClient(old.endpoints[0], old.login, (etcd) => etcd.maintenance.status());
        await until("the file has grown", async () => Number((await status()).dbSize) > 2 ** 20);

        const settings = JSON.stringify({ "quota-backend-bytes": 2 ** 20 });
        const error = await stack
            .declare(`size: 1, version: "3.5.36", settings: ${settings}, adopt: ${adopt}`)
            .fails(...UP);
        expect(error).toContain(`a new member's quota is 1.0 MiB. Raise "quota-backend-bytes"`);
        expect(await withClient(old.endpoints[0], old.login, memberList)).toHaveLength(3);
        await withClient(old.endpoints[0], old.login, put);
    });

    test("is retired one by one with no downtime, through an interruption", async (context) => {
        const [stack, old] = await Promise.all([Stack.create(context), handMadeCluster(context)]);
        const witness = new Witness(context, old.endpoints, old.login);
        const adopt = { endpoints: old.endpoints, clusterId: old.clusterId, ca: old.ca, retire: true };
        const run = stack.declare(`adopt: ${JSON.stringify(adopt)}`).start(...UP);
        await until("one is retired", () => old.running() < 3, 180_000);
        run.child.kill("SIGKILL");
        await run.ended;
        await stack.ok("cancel", "--yes");

        const outputs = await stack.up();
        expect(outputs).toMatchObject({ clusterId: old.clusterId, members: { length: 3 } });
        expect(new Set(witness.takeVoterCounts())).toEqual(new Set([3, 4]));
        await witness.verify(outputs.clientUrls);
        expect(await contentsOf(outputs.clientUrls, outputs)).toEqual(["theirs"]);
        await stack.declare().ok(...DESTROY);
        await stack.expectNothingLeft();
    });
});
