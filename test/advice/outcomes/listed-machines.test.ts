// Where the user lists the machines, as with `hosts()`, `replace` cannot bring a new one. So the advice differs.
import { rmSync } from "node:fs";
import { describe, test } from "vitest";
import { recoveryKey } from "../../../spec/requests";
import { followAdvice } from "../../support/advice";
import { Bed } from "../../support/bed";
import type { Cleanup } from "../../support/system/scratch";

const SOON = { timeouts: { start: "4s" } };

/** Local nodes that are described as `hosts()` describes its own. The cluster has the key "kept". */
async function onListedMachines(context: Cleanup, names: string) {
    const bed = await Bed.create(context);
    for (const name of names.split(" ")) await bed.declare(name, { driver: "ssh" });
    await bed.up(names);
    await bed.put("kept");
    return bed;
}

describe.concurrent("on listed machines, the advice cures", () => {
    test("two lost machines of three", async (context) => {
        const bed = await onListedMachines(context, "a b c");
        bed.unreachable = ["b", "c"];
        for (const name of bed.unreachable) await bed.kill(name);
        const expectHealthy = () => bed.expectHealthy("a d e", ["kept"]);
        await followAdvice("no-quorum", {
            meet: () => bed.up("a b c", SOON),
            advice: /off the platform's list.*\n *forceDelete: (\[.*\])/,
            async follow([, list]) {
                bed.defaults.forceDeleted = JSON.parse(list);
                await followAdvice("no-quorum", {
                    meet: () => bed.up("a d e", SOON),
                    advice: /recover: "(.+)"/,
                    follow: ([, name]) => bed.up("a d e", { recover: recoveryKey(name) }),
                    expectHealthy,
                });
            },
            expectHealthy,
        });
    });

    test("one lost machine of three", async (context) => {
        const bed = await onListedMachines(context, "a b c");
        bed.unreachable = ["c"];
        await bed.kill("c");
        await followAdvice("voter-down", {
            meet: () => bed.up("a b c", SOON),
            advice: /off the platform's list.*add "(\w+)" to the cluster's `forceDelete`/,
            follow: ([, name]) => bed.up("a b c".replace(name, "d"), { forceDeleted: [name] }),
            expectHealthy: () => bed.expectHealthy("a b d", ["kept"]),
        });
    });

    test("an only voter that runs on deleted files", async (context) => {
        const bed = await onListedMachines(context, "a");
        rmSync(bed.driver("a").layout.dataDir, { recursive: true });
        await followAdvice("last-copy", {
            meet: () => bed.up("a"),
            advice: /`(etcdctl snapshot save)[^]*add a second machine/,
            follow: ([, command]) => bed.etcdctl("a", `${command} last.db`).then(() => bed.up("a b")),
            expectHealthy: () => bed.expectHealthy("a b", ["kept"]),
        });
    });
});
