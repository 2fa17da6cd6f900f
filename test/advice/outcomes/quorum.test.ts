// Runs that see no quorum, or too little of one.
import { describe, test } from "vitest";
import { recoveryKey } from "../../../spec/requests";
import { followAdvice } from "../../support/advice";
import { restoreOf, saveSnapshot } from "../../support/backups/snapshots";
import { Bed } from "../../support/bed";
import { signalIfAlive } from "../../support/system/processes";

const SOON = { timeouts: { start: "2s" } };
const REPLACE = /replace: (\[.*\])/;

/** The nodes after `replace` has been given this list. A successor's name is its predecessor's in upper case. */
function replacing(names: string, list: string) {
    const replaced: string[] = JSON.parse(list);
    return names.replace(/\w+/g, (name) => (replaced.includes(name) ? name.toUpperCase() : name));
}

async function loseMachines(bed: Bed, ...names: string[]) {
    for (const name of names) await bed.kill(name);
    bed.unreachable = names;
}

describe.concurrent("the advice cures", () => {
    test("auth that was turned on by hand, and a client port that is blocked, with no restart", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.put("kept");
        const expectHealthy = async () => {
            await bed.expectHealthy("a b", ["kept"]);
            context.expect([...bed.callsOf("stop"), ...bed.callsOf("plant")]).toEqual([]);
        };

        await bed.etcdctl("a", "etcdctl user add root:secret");
        await bed.etcdctl("a", "etcdctl auth enable");
        // Not even a `recover` runs on a cluster that has a leader.
        const recover = recoveryKey("lost-quorum-1");
        await followAdvice("shut-out", {
            meet: () => bed.up("a b", { ...SOON, recover }),
            advice: /^(?![^]*recover: )[^]*`(etcdctl --user root auth disable)`/,
            async follow([, command]) {
                await bed.etcdctl("a", `${command} --password secret`);
                await bed.up("a b", { recover });
            },
            expectHealthy,
        });

        await bed.declare("closed");
        const closed = bed.driver("closed");
        bed.driverChanges = (name) => ({
            reach: (port) => (port === "client" ? closed : bed.driver(name)).reach(port),
        });
        await followAdvice("shut-out", {
            meet: () => bed.up("a b", SOON),
            advice: /client ports/,
            follow: () => ((bed.driverChanges = () => ({})), bed.up("a b")),
            expectHealthy,
        });
    });

    test("two lost machines of three, by `replace` and then `recover`", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.put("kept");
        await loseMachines(bed, "b", "c");
        const expectHealthy = () => bed.expectHealthy("a B C", ["kept"]);
        await followAdvice("no-quorum", {
            meet: () => bed.up("a b c", SOON),
            advice: REPLACE,
            follow: ([, list]) =>
                followAdvice("no-quorum", {
                    meet: () => bed.up(replacing("a b c", list), { timeouts: { start: "4s" } }),
                    advice: /recover: "(.+)"/,
                    follow: ([, name]) => bed.up(replacing("a b c", list), { recover: recoveryKey(name) }),
                    expectHealthy,
                }),
            expectHealthy,
        });
    });

    test("the loss of every machine by `replace` and `restore`, and then of every disk by a new `restore.id`", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.put("kept");
        const file = await saveSnapshot(bed, "a");
        await loseMachines(bed, "a");
        const expectHealthy = () => bed.expectHealthy("A", ["kept"]);
        await followAdvice("no-quorum", {
            meet: () => bed.up("a", SOON),
            advice: REPLACE,
            follow: ([, list]) =>
                followAdvice("no-quorum", {
                    meet: () => bed.up(replacing("a", list), SOON),
                    advice: /`restore: { from: "[^"]+" }`/,
                    follow: () => bed.up(replacing("a", list), restoreOf(file)),
                    expectHealthy,
                }),
            expectHealthy,
        });

        await bed.wipe("A");
        bed.unreachable = [];
        await bed.driver("a").erase();
        await followAdvice("all-data-lost", {
            meet: () => bed.up("A", restoreOf(file)),
            advice: /`restore: { from: "[^"]+", id: "(.+?)" }`/,
            follow: ([, id]) => bed.up("A", restoreOf(file, id)),
            expectHealthy,
        });
    });

    test("a member that hangs, and takes the quorum with it", async (context) => {
        const bed = await Bed.running(context, "a b");
        await bed.put("kept");
        signalIfAlive(bed.pids("b")[0], "SIGSTOP");
        await followAdvice("no-quorum", {
            meet: () => bed.up("a b", SOON),
            advice: /hangs on .*?(\w+), run `etcd-cluster restart`/,
            follow: ([, name]) => bed.up("a b", { intent: "restart", operation: { nodes: [bed.spec(name).id] } }),
            expectHealthy: () => bed.expectHealthy("a b", ["kept"]),
        });
    });

    test("a node that cannot be reached at the founding, and two that cannot at a shrink", async (context) => {
        const bed = await Bed.create(context);
        const reachAll = (names: string) => ((bed.unreachable = []), bed.up(names));

        bed.unreachable = ["b"];
        await followAdvice("unseen", {
            meet: () => bed.up("a b c", SOON),
            advice: /Make it reachable/,
            follow: () => reachAll("a b c"),
            expectHealthy: () => bed.expectHealthy("a b c"),
        });

        bed.unreachable = ["b", "c"];
        await followAdvice("unsafe", {
            meet: () => bed.up("a", SOON),
            advice: /Bring back the members/,
            follow: () => reachAll("a"),
            expectHealthy: () => bed.expectHealthy("a"),
        });
    });
});
