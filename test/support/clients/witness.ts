import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Etcd3 } from "etcd3";
import { expect } from "vitest";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import { connect, memberList, withClient, type Credentials, type Listed } from "./client";

/** About as long as a member takes to restart, or shorter. Sampling faster would take the processor from the members. */
const PACE_MS = process.env.FAULT_BED ? 500 : 250;
/** Longer than any election. */
const NO_QUORUM_MS = 20_000;

const status = (client: Etcd3) => client.maintenance.status();

/** A client that writes throughout, and a sampler of MemberList that looks for a breach of promise 1. */
export class Witness {
    readonly acknowledged: string[] = [];
    readonly breaches: string[] = [];
    /** Each different list that was seen. */
    readonly lists: Listed[][] = [];
    /** Set while the test itself keeps members down. */
    outageExpected = false;
    private readonly prefix = `/witness/${randomUUID()}/`;
    private readonly clients = new Map<string, Promise<Etcd3>>();
    private readonly loops: Promise<void>[];
    private learnerUrls: string[] = [];
    private answeredBy: string | undefined;
    private running = true;
    /** Too few voters answered. That is a breach unless the next list shows that they had left. */
    suspicion: { up: number; list: Listed[] } | undefined;
    private lastAnswer = performance.now();

    constructor(
        context: Cleanup,
        private urls: string[],
        private readonly credentials: Credentials = {},
    ) {
        let sent = 0;
        this.loops = [this.repeat(() => this.write(sent++)), this.repeat(() => this.sample())];
        context.onTestFinished(() => this.stop());
    }

    /** Stops, and checks that promise 1 held and that each of these members has every acknowledged write. */
    async verify(clientUrls: string[]) {
        expect(this.lists.length).toBeGreaterThan(0);
        await this.verifyWrites(clientUrls);
        expect(this.breaches).toEqual([]);
    }

    async verifyWrites(clientUrls: string[]) {
        const writes = this.acknowledged.length;
        this.urls = clientUrls;
        await until("the cluster takes a write", () => this.acknowledged.length > writes);
        await this.stop();
        for (const url of clientUrls) {
            const client = await connect(url, this.credentials, 30_000);
            const stored = new Set(
                await client
                    .getAll()
                    .prefix(this.prefix)
                    .keys()
                    .finally(() => client.close()),
            );
            expect(
                this.acknowledged.filter((key) => !stored.has(key)),
                "acknowledged writes that are lost",
            ).toEqual([]);
        }
    }

    /** The sizes that the cluster has had since the last call. */
    takeVoterCounts() {
        return this.lists
            .splice(0, this.lists.length - 1)
            .concat(this.lists)
            .map((list) => list.filter((m) => !m.isLearner).length);
    }

    async stop() {
        this.running = false;
        await Promise.all(this.loops);
        for (const client of this.clients.values()) (await client).close();
    }

    private async repeat(work: () => Promise<void>) {
        while (this.running) await Promise.all([work().catch(() => undefined), sleep(PACE_MS)]);
    }

    private client(url: string) {
        if (!this.clients.has(url)) this.clients.set(url, connect(url, this.credentials, 3000));
        return this.clients.get(url)!;
    }

    private async write(count: number) {
        const key = `${this.prefix}${count}`;
        await (await this.client(this.urls[count % this.urls.length])).put(key).value("written").exec();
        this.acknowledged.push(key);
    }

    /** Asks the member that answered last time, and the others only if it fails or is slow. */
    private async firstAnswer() {
        const ask = async (url: string) => ({ url, list: await memberList(await this.client(url)) });
        const urls = [...this.urls, ...this.learnerUrls];
        const first = urls.find((url) => url === this.answeredBy) ?? urls[0];
        const asked = ask(first);
        const { url, list } =
            (await Promise.race([asked.catch(() => undefined), sleep(PACE_MS)])) ??
            (await Promise.any([asked, ...urls.filter((url) => url !== first).map(ask)]));
        this.answeredBy = url;
        return list;
    }

    private async list() {
        const list = await this.firstAnswer().catch((error) => {
            if (this.outageExpected) this.lastAnswer = performance.now();
            if (performance.now() - this.lastAnswer > NO_QUORUM_MS) this.breach("no quorum", []);
            throw error;
        });
        this.lastAnswer = performance.now();
        this.urls = list.flatMap(({ clientUrl, isLearner }) => (isLearner ? [] : (clientUrl ?? [])));
        this.learnerUrls = list.flatMap(({ clientUrl, isLearner }) => (isLearner ? (clientUrl ?? []) : []));
        if (!isDeepStrictEqual(list, this.lists.at(-1))) this.lists.push(list);
        return list;
    }

    private async sample() {
        const list = await this.list().catch(() => undefined);
        const votersOf = (members: Listed[] = []) => members.filter(({ isLearner }) => !isLearner);
        if (list) {
            const unstarted = list.filter(({ name }) => name === "");
            if (votersOf(unstarted).length > 0) this.breach("a voter that has never started", list);
            if (unstarted.length > 1) this.breach("two members that have not started", list);
            if (this.suspicion && isDeepStrictEqual(votersOf(list), this.suspicion.list)) {
                this.breach(`only ${this.suspicion.up} voters answered`, list);
            }
            this.suspicion = undefined;
        }

        const voters = votersOf(this.lists.at(-1));
        if (this.outageExpected || voters.length <= 2) return;
        const askStatus = (url: string) => this.client(url).then(status);
        // Once a majority has answered, the others cannot change the verdict. The list was one voter's answer.
        const others = voters.filter(({ clientUrl }) => !list || clientUrl !== this.answeredBy);
        const spare = others.splice(0, Math.ceil(voters.length / 2) - 1);
        let silent = await this.silentAmong(others, askStatus);
        if (silent.length > 0) silent.push(...(await this.silentAmong(spare, askStatus)));
        // An old connection lags behind a restart, and one round is not one instant. Those that fail two rounds on new
        // connections were down together between them.
        for (let round = 0; round < 2 && silent.length >= voters.length / 2; round++) {
            silent = await this.silentAmong(silent, (url) => withClient(url, this.credentials, status));
        }
        if (silent.length >= voters.length / 2) this.suspicion = { up: voters.length - silent.length, list: voters };
    }

    private async silentAmong(members: Listed[], ask: (url: string) => Promise<unknown>) {
        const answers = await Promise.allSettled(members.map(({ clientUrl }) => ask(clientUrl)));
        return members.filter((_, index) => answers[index].status === "rejected");
    }

    private breach(what: string, list: Listed[]) {
        const line = `${what}: ${list.map(({ name, isLearner }) => `${name}${isLearner ? " (learner)" : ""}`).join(", ")}`;
        if (!this.breaches.includes(line)) this.breaches.push(line);
    }
}
