import { describe, expect, test } from "vitest";
import { readRaftState } from "../../etcd/metrics/raft-state";
import { Bed, is } from "../support/bed";
import { until } from "../support/system/waiting";

const metricsOf = (bed: Bed, name: string) => bed.driver(name).reach("metrics");
const raftStateOf = async (bed: Bed, name: string) => readRaftState({ address: await metricsOf(bed, name) }, 1000);
const VERSIONS = ["3.5.36", "3.6.17", "3.7.4"];

function untilServes(bed: Bed, name: string) {
    return until("it serves", () => bed.ask(name, (etcd) => etcd.maintenance.status()).catch(() => false));
}

async function namesLeader(bed: Bed, name: string) {
    const page = await fetch(`http://${await metricsOf(bed, name)}/metrics`);
    return (await page.text()).includes("etcd_server_has_leader 1");
}

describe.concurrent("a learner that still names its lost leader", () => {
    test.for(VERSIONS)("does not stand in a recovery's way, on %s", async (version, context) => {
        const bed = await Bed.running(context, "a", { version, timeouts: { start: "5s" } });
        await bed.put("kept");
        await bed.upUntil("a b", is("start", "b"));
        await untilServes(bed, "b");
        expect(await raftStateOf(bed, "a")).toMatchObject({ hasLeader: true });
        await bed.wipe("a");

        await expect(bed.up("a b")).rejects.toThrow(/no quorum[^]*recover: "/);
        expect(await namesLeader(bed, "b")).toBe(true);
        expect(await raftStateOf(bed, "b")).toMatchObject({ hasLeader: false });
        await bed.up("a b", { recover: "recover:1" });
        await bed.expectVoters("a b");
        expect(await bed.contents("a b")).toEqual(["kept"]);
        // It has joined again as a learner, and its word counts since its promotion.
        expect(await raftStateOf(bed, "a")).toMatchObject({ hasLeader: true, mayBeLearner: false });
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
        expect(await raftStateOf(bed, "b")).toEqual({ appliedIndex: undefined, hasLeader: true, mayBeLearner: true });
        await bed.kill("a");

        expect(await raftStateOf(bed, "b")).toEqual({ appliedIndex: undefined, hasLeader: false, mayBeLearner: true });
    });

    test("does not take another learner for it", async (context) => {
        const bed = await Bed.running(context, "a");
        await bed.upUntil("a b c", is("start", "b"));
        await bed.upUntil("a c b", is("start", "c"));
        for (const name of ["b", "c"]) await untilServes(bed, name);
        await bed.kill("a");

        // A quarter of this is longer than the pause between two messages that keep a link open.
        const state = await readRaftState({ address: await metricsOf(bed, "b") }, 8000);
        expect(state).toMatchObject({ mayBeLearner: true, hasLeader: false });
    });

    test("is no sign of a quorum on 3.5, where a snapshot leaves it reporting as a voter", async (context) => {
        const settings = { "snapshot-count": 10, "experimental-snapshot-catchup-entries": 5 };
        const bed = await Bed.running(context, "a", { version: "3.5.36", settings });
        for (let key = 0; key < 40; key++) await bed.put(`k${key}`);
        await bed.upUntil("a b", is("MemberAdd"));
        // The snapshot must hold its own entry, which it then never applies.
        for (let key = 0; key < 40; key++) await bed.put(`k${key}`);
        await bed.upUntil("a b", is("start", "b"));
        await until(
            "it has the snapshot",
            async () => (await raftStateOf(bed, "b").catch(() => undefined))?.appliedIndex,
        );
        await bed.kill("a");

        expect(await namesLeader(bed, "b")).toBe(true);
        expect(await raftStateOf(bed, "b")).toMatchObject({ mayBeLearner: false, hasLeader: false });
    });
});

describe.concurrent("a learner whose leader serves out of our reach", () => {
    test.for(VERSIONS)("keeps a recovery from being advised or run, on %s", async (version, context) => {
        const bed = await Bed.running(context, "a", { version, timeouts: { start: "5s" } });
        await bed.upUntil("b", is("start", "b"));
        await untilServes(bed, "b");
        bed.before = ({ node }) => (node === "a" ? Promise.reject(new Error("no route")) : undefined);
        bed.after = ({ node }) => node === "a" && "drop";

        await expect(bed.up("b")).rejects.toThrow(/the cluster has a leader, according to b/);
        await expect(bed.up("b", { recover: "recover:1" })).rejects.toThrow(/the cluster has a leader/);
        await bed.put("kept");
        bed.before = bed.after = () => {};
        await bed.up("b", { recover: "recover:1" });
        expect(bed.callsOf("plant")).toEqual([]);
        expect(await bed.contents("b")).toEqual(["kept"]);
    });
});
