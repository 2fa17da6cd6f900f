// What clients feel while three members go from one minor to the next.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { LocalDriver } from "../../drivers/local/driver";
import { until } from "../../base/until";
import { Admin } from "../../etcd/client/admin";
import { judge, median, ROUNDS } from "../support/report";
import { BenchStack } from "../support/stack";
import { driverOf, inWorkspace, SETTLE_MS } from "../support/workspace";

const NEXT_VERSION = "3.7.4";
const PACE_MS = 10;
/** A write that a follower has passed to a leader in mid-handover is dropped with no answer. */
const PATIENCE_MS = 100;
const PREFIX = "/bench/";

interface Felt {
    /** The longest time between two acknowledged writes of one client. */
    pauseMs: number;
    writes: number;
    lostWrites: number;
    electionsByTimeout: number;
}

/** By `pulumi up`, or plainly: each member in turn gets SIGTERM and the new program, and is awaited. */
function feelUpgrade(how: "package" | "plain"): Promise<Felt> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        await stack.cluster(3).up();
        const pki = await stack.pki();
        const folders = readdirSync(join(folder, "nodes")).map((name) => join(folder, "nodes", name));
        const drivers = folders.map(driverOf);
        for (const driver of drivers) await driver.prepare(NEXT_VERSION);
        const connect = (): Admin[] => drivers.map(({ layout }) => new Admin(layout.listen.client, { pki }));
        const logged = (text: string): number =>
            folders.reduce((sum, node) => sum + readFileSync(join(node, "etcd.log"), "utf8").split(text).length - 1, 0);
        const byTimeout = (): number => logged("became leader at term") - logged("received MsgTimeoutNow");
        await sleep(SETTLE_MS);

        const admins = connect();
        const before = byTimeout();
        const writers = drivers.map((_, first) => new Writer(connect(), first));
        await until(
            () => Promise.resolve(writers.every(({ acknowledged }) => acknowledged.length > 0)),
            10_000,
            PACE_MS,
        );
        if (how === "package") await stack.cluster(3, { version: NEXT_VERSION }).up();
        else await restartEach(drivers, admins);
        await Promise.all(writers.map((writer) => writer.stop()));

        const acknowledged = writers.flatMap((writer) => writer.acknowledged);
        let lostWrites = 0;
        for (const admin of admins) {
            if ((await admin.status()).version !== NEXT_VERSION) throw new Error("A member was not upgraded.");
            const stored = new Set((await admin.entriesUnder(PREFIX)).map(({ key }) => key));
            lostWrites += acknowledged.filter((key) => !stored.has(key)).length;
            admin.close();
        }
        const pauseMs = Math.max(...writers.map(({ longestPauseMs }) => longestPauseMs));
        return { pauseMs, writes: acknowledged.length, lostWrites, electionsByTimeout: byTimeout() - before };
    });
}

async function restartEach(drivers: LocalDriver[], admins: Admin[]): Promise<void> {
    for (const [index, driver] of drivers.entries()) {
        await driver.stop();
        await driver.start(NEXT_VERSION);
        const serves = async (): Promise<boolean> => Boolean(await admins[index]?.members().catch(() => undefined));
        if (!(await until(serves, 60_000, PACE_MS))) throw new Error("A member did not come back.");
    }
}

/** Writes one key after another to one member, and moves to the next when a write fails or is late. */
class Writer {
    readonly acknowledged: string[] = [];
    longestPauseMs = 0;
    private isStopping = false;
    private readonly writing: Promise<void>;

    constructor(
        private readonly members: Admin[],
        first: number,
    ) {
        this.writing = this.write(first);
    }

    async stop(): Promise<void> {
        this.isStopping = true;
        await this.writing;
        for (const member of this.members) member.close();
    }

    private async write(first: number): Promise<void> {
        let last: number | undefined;
        // It ends on an acknowledged write, so that a pause at the very end counts too.
        for (let count = 0, at = first; ; count++) {
            const key = `${PREFIX}${first}/${count}`;
            const put = this.members[at]?.put(key, "v").then(
                () => this.acknowledged.push(key),
                () => undefined,
            );
            if (!(await Promise.race([put, sleep(PATIENCE_MS)]))) {
                at = (at + 1) % this.members.length;
                continue;
            }
            const now = performance.now();
            this.longestPauseMs = Math.max(this.longestPauseMs, now - (last ?? now));
            last = now;
            if (this.isStopping) return;
            await sleep(PACE_MS);
        }
    }
}

export async function benchUpgrade(): Promise<void> {
    const felt: Record<"package" | "plain", Felt[]> = { package: [], plain: [] };
    for (let round = 0; round < 5 * ROUNDS; round++) {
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
    const [ours = NaN, plain = NaN] = [felt.package, felt.plain].map((all) =>
        median(all.map(({ pauseMs }) => pauseMs)),
    );
    judge(`a round's longest pause: ${ours.toFixed(0)} ms, plain ${plain.toFixed(0)} ms (shorter)`, ours < plain);
}
