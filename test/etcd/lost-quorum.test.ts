import { describe, expect, test } from "vitest";
import { readRaftState } from "../../etcd/metrics";
import { Bed, is } from "../support/bed";
import { until } from "../support/scratch";

const metricsOf = (bed: Bed, name: string) => bed.driver(name).reach("metrics");

async function namesLeader(bed: Bed, name: string) {
    const page = await fetch(`http://${await metricsOf(bed, name)}/metrics`);
    return (await page.text()).includes("etcd_server_has_leader 1");
}

describe.concurrent("a learner that still names its lost leader", () => {
    test.for(["3.5.36", "3.6.17", "3.7.4"])("does not stand in a recovery's way, on %s", async (version, context) => {
        const bed = await Bed.running(context, "a", { version, timeouts: { start: "5s" } });
        await bed.put("kept");
        await bed.upUntil("a b", is("start", "b"));
        await until("it serves", () => bed.ask("b", (etcd) => etcd.maintenance.status()).catch(() => false));
        expect(await readRaftState(await metricsOf(bed, "a"))).toMatchObject({ hasLeader: true });
        await bed.wipe("a");

        await expect(bed.up("a b")).rejects.toThrow(/no quorum[^]*recover: "/);
        expect(await namesLeader(bed, "b")).toBe(true);
        expect(await readRaftState(await metricsOf(bed, "b"))).toMatchObject({ hasLeader: false });
        await bed.up("a b", { recover: "recover:1" });
        await bed.expectVoters("a b");
        expect(await bed.contents("a b")).toEqual(["kept"]);
        // It has joined again as a learner, and its word counts since its promotion.
        expect(await readRaftState(await metricsOf(bed, "a"))).toMatchObject({ hasLeader: true });
    });

    test("is no sign of a quorum while it waits for its snapshot", async (context) => {
        const settings = { "snapshot-count": 10, "snapshot-catchup-entries": 5 };
        const bed = await Bed.running(context, "a", { settings });
        for (let key = 0; key < 40; key++) await bed.put(`k${key}`);
        // Nothing listens at its peer URL, so it hears the leader on the streams that it opens and gets no snapshot.
        await bed.declare("b");
        bed.spec("b").peerUrl = (await bed.declare("nobody")).peerUrl;
        await bed.upUntil("a b", is("start", "b"));
        await until("it hears the leader", () => namesLeader(bed, "b").catch(() => false));
        await bed.kill("a");

        expect(await readRaftState(await metricsOf(bed, "b"))).toEqual({ appliedIndex: undefined, hasLeader: false });
    });
});
