// Changes of the membership, beside scripts that make the same changes.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Admin } from "../../etcd/client/admin";
import { createAuthority } from "../../etcd/pki/certificates";
import { BareCluster, BASELINE, LIMIT, type Style } from "../support/bare";
import { judge, median, ROUNDS, spread } from "../support/report";
import { BenchStack, type Timing } from "../support/stack";
import { declareNodes, inWorkspace, SETTLE_MS } from "../support/workspace";

const ENTRIES = 6000;

interface Operation {
    name: string;
    from: number;
    joining: number;
    replacing?: boolean;
    /** How many times as fast as the baseline it should be. */
    speedUp?: number;
}

const OPERATIONS: Operation[] = [
    { name: "1 → 3", from: 1, joining: 2, speedUp: 4 },
    { name: "1 → 5", from: 1, joining: 4, speedUp: 10 },
    { name: "replace all 3", from: 3, joining: 3, replacing: true },
];

/** `promotions` are moments, in milliseconds. */
interface Work {
    seconds: number;
    promotions: number[];
}

function timeScript({ from, joining, replacing }: Operation, style: Style): Promise<Work> {
    return inWorkspace(async (folder) => {
        const cluster = new BareCluster({ authorities: [await createAuthority("bench")] }, style);
        const nodes = await cluster.prepare(await declareNodes(folder, from + joining));
        await cluster.found(nodes.slice(0, from));
        if (from > 1) await sleep(SETTLE_MS);
        const began = performance.now();
        await cluster.join(nodes.slice(from), { replacing });
        const seconds = (performance.now() - began) / 1000;
        cluster.close();
        return { seconds, promotions: cluster.promotions };
    });
}

function timePackage({ from, joining, replacing }: Operation): Promise<Timing> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        await stack.cluster(from).up();
        if (from > 1) await sleep(SETTLE_MS);
        return (replacing ? stack.cluster(from, { dataDir: "nodes-2" }) : stack.cluster(from + joining)).up();
    });
}

function workOf({ membership, statuses }: Timing): Work {
    return {
        seconds: membership,
        promotions: statuses.filter(({ text }) => text.includes(": promote ")).map(({ at }) => at),
    };
}

const withTwoVoters = ({ promotions: [second = NaN, third = NaN] }: Work): number => (third - second) / 1000;

function timeSnapshotJoin(): Promise<Timing> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        await stack.cluster(1).up();
        const node = (index: number): string =>
            join(folder, "nodes", readdirSync(join(folder, "nodes")).sort()[index] ?? "");
        const config = JSON.parse(readFileSync(join(node(0), "etcd.json"), "utf8")) as { "listen-client-urls": string };
        const admin = new Admin(new URL(config["listen-client-urls"]).host, { pki: await stack.pki() });
        for (let batch = 0; batch < ENTRIES / 100; batch++) {
            await Promise.all(Array.from({ length: 100 }, (_, key) => admin.put(`${batch}/${key}`, "v")));
        }
        admin.close();
        const timing = await stack.cluster(2).up();
        if (!readFileSync(join(node(1), "etcd.log"), "utf8").includes("applied snapshot"))
            throw new Error("It joined from the log.");
        return timing;
    });
}

export async function benchLocal(): Promise<void> {
    console.log("| Operation | Limit | Baseline | Membership | Pulumi's overhead |\n| --- | --- | --- | --- | --- |");
    const verdicts: Parameters<typeof judge>[] = [];
    const timings: Timing[] = [];
    let twoVoters: string[] = [];
    for (const operation of OPERATIONS) {
        const [limits, baselines, ours]: [Work[], Work[], Timing[]] = [[], [], []];
        for (let round = 0; round < ROUNDS; round++) {
            limits.push(await timeScript(operation, LIMIT));
            baselines.push(await timeScript(operation, BASELINE));
            ours.push(await timePackage(operation));
        }
        const [limit = [], baseline = []] = [limits, baselines].map((all) => all.map(({ seconds }) => seconds));
        if (operation.name === "1 → 3")
            twoVoters = [limits, baselines, ours.map(workOf)].map((all) => spread(all.map(withTwoVoters)));
        timings.push(...ours);
        const work = ours.map(({ membership }) => membership);
        const overhead = ours.map(({ total, membership }) => total - membership);
        console.log(`| ${[operation.name, ...[limit, baseline, work, overhead].map(spread)].join(" | ")} |`);
        const [over, faster] = [median(work) - median(limit), median(baseline) / median(work)];
        verdicts.push([`${operation.name}: ${over.toFixed(2)} s over the limit (at most 0.25 s)`, over <= 0.25]);
        const { speedUp } = operation;
        if (speedUp)
            verdicts.push([
                `${operation.name}: ${faster.toFixed(1)}× the baseline's speed (at least ${speedUp}×)`,
                faster >= speedUp,
            ]);
    }

    console.log(`| With two voters, in 1 → 3 | ${twoVoters.join(" | ")} | |`);
    const joins: number[] = [];
    for (let round = 0; round < ROUNDS; round++) joins.push((await timeSnapshotJoin()).membership);
    const peak = Math.max(...timings.map(({ megabytes }) => megabytes));

    console.log("");
    for (const verdict of verdicts) judge(...verdict);
    judge(`a join by snapshot on an idle cluster: ${spread(joins)} (at most 2 s)`, median(joins) <= 2);
    judge(`the provider's peak memory: ${peak.toFixed(0)} MB (under 200 MB)`, peak < 200);
}
