// `npm run bench`. docs/internals/benchmarks.md gives the method. BENCH_ROUNDS sets how often each figure is taken.
import { execFileSync, type ExecFileSyncOptions } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Admin } from "../etcd/client/admin";
import { createAuthority } from "../etcd/pki/certificates";
import { DEFAULT_VERSION } from "../etcd/releases/versions";
import { BareCluster, BASELINE, LIMIT, type Style } from "./bare";
import { costOfCreating, type Cost } from "./credentials";
import type { BackupCosts } from "./backups";
import type { KeeperCosts } from "./keeper";
import { timeFrontEnds } from "./plugin";
import { timeSnapshots, type Round } from "./snapshots";
import { BenchStack, type Timing } from "./stack";
import { timeStatus } from "./status";
import type { Turns } from "./turns";
import { feelUpgrade, type Felt } from "./upgrade";
import { declareNodes, inWorkspace, SETTLE_MS } from "./workspace";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const ENTRIES = 6000;
/** How much longer than on the local platform a member's turn may take. */
const EXTRA_SECONDS: Partial<Record<string, number>> = { kubernetes: 4, vms: 2 };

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

function timeNoChange(): Promise<{ ours: Timing[]; idle: Timing[] }> {
    return inWorkspace(async (folder) => {
        const [stack, copy] = [await BenchStack.create(folder), await BenchStack.create(join(folder, "idle"))];
        await stack.cluster(3).up();
        await copy.idleCopyOf(await stack.resources()).up();
        const [ours, idle]: [Timing[], Timing[]] = [[], []];
        for (let round = 0; round < 2 * ROUNDS; round++) {
            ours.push(await stack.up());
            idle.push(await copy.up());
        }
        return { ours, idle };
    });
}

/** Pods and machines run in namespaces of their own, so each platform is timed by a process of its own. */
function measureOn(platform: string, script: string): unknown {
    const runner = join(__dirname, "../tools", platform === "local" ? "" : platform, "run");
    const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] } satisfies ExecFileSyncOptions;
    return JSON.parse(execFileSync(runner, ["tsx", join(__dirname, script), platform], options));
}

const timeTurns = (platform: string): Turns[] =>
    Array.from({ length: ROUNDS }, () => measureOn(platform, "turns.ts") as Turns);

function median(values: number[]): number {
    return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

const spread = (values: number[]): string =>
    `${median(values).toFixed(2)} s (${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)})`;

function judge(what: string, met: boolean): void {
    console.log(`${met ? "met   " : "MISSED"}  ${what}`);
    if (!met) process.exitCode = 1;
}

function benchTurns(platforms: string[]): void {
    const local = timeTurns("local").flatMap(({ seconds }) => seconds);
    for (const platform of platforms) {
        const rounds = timeTurns(platform);
        const turns = rounds.flatMap(({ seconds }) => seconds);
        const [extra, limit = 0] = [median(turns) - median(local), EXTRA_SECONDS[platform]];
        judge(
            `a member's turn on ${platform}: ${spread(turns)}, local ${spread(local)}: ${extra.toFixed(2)} s more (at most ${limit} s)`,
            extra <= limit,
        );
        if (platform !== "vms") continue;
        const [atOnce, logins] = [
            Math.min(...rounds.map((round) => round.preparedAtOnce)),
            Math.max(...rounds.map((round) => round.logins)),
        ];
        judge(
            `${atOnce} of 4 machines are prepared at once, each on ${logins} SSH connection`,
            atOnce === 4 && logins === 1,
        );
    }
}

async function main(): Promise<void> {
    const all = [
        "local",
        "import",
        "many",
        "credentials",
        "upgrade",
        "snapshots",
        "status",
        "keeper",
        "backups",
        "plugin",
        ...Object.keys(EXTRA_SECONDS),
    ];
    const parts = process.argv.length > 2 ? process.argv.slice(2) : all;
    if (!parts.every((part) => all.includes(part))) throw new Error(`Usage: npm run bench [${all.join("] [")}]`);
    console.log(
        `etcd ${DEFAULT_VERSION} with TLS, Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model ?? ""}`,
    );
    console.log(`Medians of ${ROUNDS} rounds, with their ranges.\n`);
    if (parts.includes("local")) await benchLocal();
    if (parts.includes("import")) benchImport();
    if (parts.includes("many")) await benchMany();
    if (parts.includes("credentials")) await benchCredentials();
    if (parts.includes("upgrade")) await benchUpgrade();
    if (parts.includes("snapshots")) for (const megabytes of [100, 1000]) await benchSnapshots(megabytes);
    if (parts.includes("status")) for (const megabytes of [0, 1000]) await benchStatus(megabytes);
    if (parts.includes("keeper"))
        for (const [platform, limit] of [
            ["local", 15],
            ["kubernetes", 30],
        ] as const)
            benchKeeper(platform, limit);
    if (parts.includes("backups")) benchBackups();
    if (parts.includes("plugin")) await benchPlugin();
    const platforms = parts.filter((part) => part in EXTRA_SECONDS);
    if (platforms.length > 0) benchTurns(platforms);
}

async function benchPlugin(): Promise<void> {
    const { dynamic, plugin } = await timeFrontEnds(3 * ROUNDS);
    judge(
        `an up with no change takes ${spread(plugin)} through the plugin, and ${spread(dynamic)} through the dynamic providers`,
        median(plugin) <= median(dynamic),
    );
}

function benchKeeper(platform: string, limit: number): void {
    const { seconds, idleMegabytes, idleShareOfCore } = measureOn(platform, "keeper.ts") as KeeperCosts;
    judge(
        `a wiped member votes again, ${platform}: ${spread(seconds)} (each within ${limit} s)`,
        Math.max(...seconds) <= limit,
    );
    judge(`the idle keeper's memory, ${platform}: ${idleMegabytes.toFixed(0)} MB (under 120 MB)`, idleMegabytes < 120);
    judge(`its share of a core: ${(100 * idleShareOfCore).toFixed(2)}% (under 2%)`, idleShareOfCore < 0.02);
}

function benchBackups(): void {
    execFileSync(join(__dirname, "../tools/install"), ["seaweedfs"], { stdio: "inherit" });
    const { paced, flatOut, mostSecondsBehind, keeperMegabytes, replaySeconds, keysRestore, ...rest } = measureOn(
        "local",
        "backups.ts",
    ) as BackupCosts;
    const lossOf = (rates: typeof paced): number => 100 * (1 - median(rates.with) / median(rates.without));
    const textOf = (rates: typeof paced): string =>
        `${median(rates.with).toFixed(0)} writes a second against ${median(rates.without).toFixed(0)}, a loss of ${lossOf(rates).toFixed(1)}%`;
    judge(`the store is at most ${mostSecondsBehind.toFixed(1)} s behind (at most 5 s)`, mostSecondsBehind <= 5);
    judge(`with a continuous backup, clients make ${textOf(paced)} (under 5%)`, lossOf(paced) < 5);
    console.log(`        clients that never pause make ${textOf(flatOut)}`);
    judge(`a million changes replay in ${replaySeconds.toFixed(0)} s (under 120 s)`, replaySeconds < 120);
    judge(
        `the keeper's memory at ${rest.databaseMegabytes.toFixed(0)} MB: ${keeperMegabytes.toFixed(0)} MB (under 250 MB)`,
        keeperMegabytes < 250,
    );
    judge(
        `\`keys restore\` of 100,000 keys: ${keysRestore.seconds.toFixed(0)} s, ${keysRestore.megabytes.toFixed(0)} MB (under 250 MB)`,
        keysRestore.megabytes < 250,
    );
}

function benchImport(): void {
    const program = `require("@pulumi/pulumi"); const began = performance.now();
        require("pulumi-etcd-cluster"); console.log(performance.now() - began);`;
    const once = (): number => Number(execFileSync(process.execPath, ["-e", program], { cwd: join(__dirname, "..") }));
    const milliseconds = median(Array.from({ length: 5 * ROUNDS }, once));
    judge(`importing the root module: ${milliseconds.toFixed(0)} ms (under 150 ms)`, milliseconds < 150);
}

async function benchMany(): Promise<void> {
    const create = (count: number): Promise<Timing> =>
        inWorkspace(async (folder) => (await BenchStack.create(folder)).clusters(count).up());
    const [one, ten] = [await create(1), await create(10)];
    judge(
        `creating 10 clusters takes ${ten.total.toFixed(1)} s and one ${one.total.toFixed(1)} s, with ${ten.reconciledAtOnce} reconciling at once`,
        ten.reconciledAtOnce > 1,
    );
    judge(
        `the provider's peak memory: ${ten.megabytes.toFixed(0)} MB for 10, ${one.megabytes.toFixed(0)} MB for one (at most 10×)`,
        ten.megabytes <= 10 * one.megabytes,
    );
}

async function benchCredentials(): Promise<void> {
    console.log(
        "\n| Creating | The CLI's processor time | Its peak memory | State for each |\n| --- | --- | --- | --- |",
    );
    const measure = async (what: string, ...args: Parameters<typeof costOfCreating>): Promise<Cost> => {
        const cost = await costOfCreating(...args);
        console.log(
            `| ${what} | ${cost.seconds.toFixed(1)} s | ${cost.megabytes.toFixed(0)} MB | ${(cost.bytesEach / 1000).toFixed(1)} kB |`,
        );
        return cost;
    };
    const ours = await measure("100 each of User, Role and ClientCertificate", 100, "ours");
    const trivial = await measure("300 components, each around one trivial resource", 100, "components");
    await measure("300 trivial resources", 100, "bare");
    for (const [what, key] of [
        ["processor time", "seconds"],
        ["peak memory", "megabytes"],
    ] as const) {
        const ratio = ours[key] / trivial[key];
        judge(`the CLI's ${what}: ${ratio.toFixed(2)}× that for trivial components (at most 1.5×)`, ratio <= 1.5);
    }
}

async function benchUpgrade(): Promise<void> {
    const felt: Record<"package" | "plain", Felt[]> = { package: [], plain: [] };
    for (let round = 0; round < ROUNDS; round++) {
        for (const how of ["package", "plain"] as const) felt[how].push(await feelUpgrade(how));
    }
    const total = (rounds: Felt[], key: keyof Felt): number => rounds.reduce((sum, round) => sum + round[key], 0);
    console.log(
        "\n| Upgrade | Longest pause of each round | Writes | Lost | Elections by timeout |\n| --- | --- | --- | --- | --- |",
    );
    for (const [how, rounds] of Object.entries(felt)) {
        const pauses = `${rounds.map(({ pauseMs }) => pauseMs.toFixed(0)).join(", ")} ms`;
        const totals = (["writes", "lostWrites", "electionsByTimeout"] as const).map((key) => total(rounds, key));
        console.log(`| ${[how, pauses, ...totals].join(" | ")} |`);
    }
    const longest = Math.max(...felt.package.map(({ pauseMs }) => pauseMs));
    judge("an upgrade loses no write", total(felt.package, "lostWrites") === 0);
    judge("an upgrade has no election by timeout", total(felt.package, "electionsByTimeout") === 0);
    judge(`the longest pause of any round: ${longest.toFixed(0)} ms (under 250 ms)`, longest < 250);
}

async function benchSnapshots(megabytes: number): Promise<void> {
    const { rounds, bytes, joinSeconds } = await timeSnapshots(megabytes, ROUNDS);
    const all = (key: keyof Round): number[] => rounds.map((round) => round[key]);
    console.log(
        `\nA database of ${(bytes / 1e6).toFixed(0)} MB. A second member joined it in ${joinSeconds.toFixed(1)} s.`,
    );
    for (const [ours, theirs] of [
        ["snapshot", "etcdctl"],
        ["restore", "etcdutl"],
    ] as const) {
        const ratio = median(all(ours)) / median(all(theirs));
        judge(
            `${ours}: ${spread(all(ours))}, ${theirs} ${spread(all(theirs))}: ${ratio.toFixed(2)}× (at most 1.2×)`,
            ratio <= 1.2,
        );
    }
    const peak = Math.max(...all("megabytes"));
    judge(`the provider's peak memory: ${peak.toFixed(0)} MB (under 250 MB)`, peak < 250);
}

async function benchStatus(megabytes: number): Promise<void> {
    const times = await timeStatus(megabytes, ROUNDS);
    for (const [state, seconds] of Object.entries(times)) {
        const [what, limit] = state === "healthy" ? [state, 1] : [`the ${state} frozen`, 4];
        judge(
            `status of ${megabytes} MB, ${what}: ${spread(seconds)} (each at most ${limit} s)`,
            Math.max(...seconds) <= limit,
        );
    }
}

async function benchLocal(): Promise<void> {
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
    const { ours, idle } = await timeNoChange();
    const [oursTotal, idleTotal] = [ours.map(({ total }) => total), idle.map(({ total }) => total)];
    const extra = median(oursTotal) - median(idleTotal);
    const peak = Math.max(...timings.map(({ megabytes }) => megabytes));

    console.log("");
    for (const verdict of verdicts) judge(...verdict);
    judge(`a join by snapshot on an idle cluster: ${spread(joins)} (at most 2 s)`, median(joins) <= 2);
    judge(
        `no change: ${spread(oursTotal)}, idle stack ${spread(idleTotal)}: ${extra.toFixed(2)} s more (under 0.5 s)`,
        extra < 0.5,
    );
    judge(`the provider's peak memory: ${peak.toFixed(0)} MB (under 200 MB)`, peak < 200);
}

void main();
