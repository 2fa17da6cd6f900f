import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Ticket } from "../../planner/observed";
import { Bed, type Call } from "../support/bed";
import { until } from "../support/system/waiting";
import { saveSnapshot } from "../support/backups/snapshots";

function ticketOf(bed: Bed, name: string) {
    const file = join(bed.optionsOf(name).folder, "etcd.json");
    return (existsSync(file) ? JSON.parse(readFileSync(file, "utf8"))["pulumi-etcd-cluster"] : {}) as Ticket;
}

describe.concurrent("a run that is killed after each call that changes something ends in the same cluster, in", () => {
    const changes = ({ method }: Call) =>
        /^(writeTicket|start|stop|park|plant|activate|Member(Add|Promote|Remove))$/.test(method);

    /** Each run is ended after the first such call that no run has been ended after. */
    async function crawl(bed: Bed, names: string, options: object) {
        const seen = new Set<string>();
        const clusterIds = new Set<string | undefined>();
        const written: string[] = [];
        for (;;) {
            const interrupt = new AbortController();
            bed.after = (call) => {
                // A call is told from another by the ticket that it leaves.
                const { kind, yieldsTo, lineage, handedOver } = changes(call)
                    ? ticketOf(bed, call.node)
                    : ({} as Ticket);
                const key = JSON.stringify([call, kind, yieldsTo, lineage, handedOver]);
                if (changes(call) && !seen.has(key) && seen.add(key)) interrupt.abort(new Error("interrupted"));
            };
            const error = await bed.up(names, { ...options, signal: interrupt.signal }).then(() => undefined, String);
            if (error === undefined) return { kills: seen.size, clusterIds: [...clusterIds], written };
            expect(error).toContain("interrupted");
            const { clusterId, observed } = await bed.survey(names);
            const voter = observed.nodes.find(
                ({ id, health, ticket }) =>
                    health === "ready" &&
                    ticket?.lineage &&
                    observed.quorum?.members.some(({ node, isLearner }) => node === id && !isLearner),
            );
            if (!voter) continue;
            clusterIds.add(clusterId);
            // A request that ran again would give the same cluster id, but not this key.
            written.push(`kill ${100 + written.length}`);
            await until("it takes a write", () => bed.put(written.at(-1)!, voter.name).catch(() => false));
        }
    }

    test("a restore", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.put("before");
        const file = await saveSnapshot(bed, "a");
        await bed.put("lost");
        const { kills, clusterIds, written } = await crawl(bed, "a b c", { restore: { key: "restore:1", from: file } });
        expect(kills).toBeGreaterThan(15);
        expect(clusterIds).toEqual([bed.clusterId]);
        await bed.expectVoters("a b c");
        expect(await bed.contents("a b c")).toEqual(["before", ...written]);
    });

    test("a recovery", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.put("before", "c");
        await bed.wipe("a");
        await bed.wipe("b");
        const { kills, clusterIds, written } = await crawl(bed, "a b c", { recover: "recover:1" });
        expect(kills).toBeGreaterThan(12);
        expect(clusterIds).toEqual([bed.clusterId]);
        await bed.expectVoters("a b c");
        expect(await bed.contents("a b c")).toEqual(["before", ...written]);
    });
});
