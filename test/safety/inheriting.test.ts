import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { memberList } from "../support/clients/client";
import { handMadeCluster } from "../support/hand-made";
import { Stack } from "../support/stack";
import { ask, keys, put } from "../support/clients/by-hand";

const adoptionOf = ({ endpoints, clusterId, ca }: Awaited<ReturnType<typeof handMadeCluster>>, retire = false) =>
    `size: 1, adopt: ${JSON.stringify({ endpoints, clusterId, ca, retire })}`;

describe.concurrent("an adopted cluster", () => {
    test("keeps its version, its quota and its history, also once `adopt` is gone", async (context) => {
        const quota = 8 * 2 ** 30;
        const [stack, old] = await Promise.all([
            Stack.create(context),
            handMadeCluster(context, "3.5.36", { "quota-backend-bytes": quota }),
        ]);
        await stack.declare(adoptionOf(old, true)).ok("up", "--yes");
        const pids = stack.pids();
        const { version, members } = await stack.declare("size: 1").up();
        expect([version, stack.pids()]).toEqual(["3.5.36", pids]);
        expect(JSON.parse(readFileSync(join(stack.folderOf(members[0]), "etcd.json"), "utf8"))).toMatchObject({
            "quota-backend-bytes": quota,
            "auto-compaction-retention": "0",
        });
    });

    test("is still known, and left working by a destroy, after a client has deleted every key", async (context) => {
        const [stack, old] = await Promise.all([Stack.create(context), handMadeCluster(context)]);
        const theirs = { ...old.login, clientUrls: old.endpoints };
        const before = await ask(theirs, memberList);
        await stack.declare(`${adoptionOf(old)}, version: "3.5.36"`).ok("up", "--yes", "--skip-preview");
        const first = await stack.outputs();

        await ask(theirs, (etcd) => etcd.delete().all().exec());
        await stack.ok("up", "--yes");
        expect(await stack.outputs()).toEqual(first);

        await ask(theirs, (etcd) => etcd.delete().all().exec());
        await stack.destroy();
        await put(theirs, "after");
        expect([await ask(theirs, memberList), await keys(theirs)]).toEqual([before, ["after"]]);
    });
});

test.concurrent("taking `version` out after an upgrade changes nothing", async (context) => {
    const stack = await Stack.create(context);
    await stack.declare("size: 1").up();
    await stack.declare('size: 1, version: "3.7.4"').up();
    const pids = stack.pids();
    expect([(await stack.declare("size: 1").up()).version, stack.pids()]).toEqual(["3.7.4", pids]);
});
