// Runs that compete for one cluster, on a clock of the test's.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import type { Admin } from "../../etcd/client/admin";
import { messageOf } from "../../base/errors";
import type { NodeLink } from "../../reconciler/run/fleet";
import { Lock } from "../../reconciler/run/lock";
import type { Records } from "../../reconciler/stored/records";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const waitingFor = (text: string) => ({ waitingFor: expect.stringContaining(text) });

class Cluster {
    alarmed = true;
    /** What etcd answers to the lock's transaction, and to a read. */
    errors: { offer?: string; read?: string } = {};
    key: { value: string; lease: string } | undefined;
    readonly claims = new Map<string, string | undefined>();
    readonly leases = new Set<string>();

    constructor(readonly names = [..."abc"]) {}

    get claimed() {
        return this.names.filter((name) => this.claims.get(name) !== undefined).join("");
    }
}

class Run {
    /** By node: how this run's calls to it fail. */
    faults: Record<string, "down" | "hangs" | "loses replies"> = {};
    readonly warnings: string[] = [];
    readonly lock = new Lock(
        () => [this.admin],
        (line) => this.warnings.push(line),
    );
    private readonly admin = {
        grantLease: async () => [...this.cluster.leases.add(crypto.randomUUID())].at(-1),
        renewLease: async () => {},
        revokeLease: async (lease: string) => {
            this.cluster.leases.delete(lease);
            if (this.cluster.key?.lease === lease) this.cluster.key = undefined;
        },
    } as unknown as Admin;
    private readonly records = {
        lockHolder: async () => {
            if (this.cluster.errors.read) throw new Error(this.cluster.errors.read);
            return this.cluster.key;
        },
        offerLock: async (value: string, lease: string) => {
            if (this.cluster.errors.offer) throw new Error(this.cluster.errors.offer);
            this.cluster.key ??= { value, lease };
        },
    } as unknown as Records;

    constructor(
        private readonly cluster: Cluster,
        private readonly canClaim = true,
    ) {}

    inspect() {
        return this.cluster.names.map((name) => {
            const driver = this.canClaim ? { swapClaim: this.swap.bind(this, name) } : {};
            const link = {
                spec: { id: name, name },
                driver: async () => driver,
                explain: messageOf,
            } as unknown as NodeLink;
            return { link, claim: this.cluster.claims.get(name) };
        });
    }

    async hold(nodes = this.inspect()) {
        const state = await this.lock.hold(this.admin, this.records, this.cluster.alarmed, nodes);
        await pass(0);
        return state;
    }

    /** Whether it may take a step, as the loop finds out. */
    async mayAct() {
        const state = await this.hold();
        return (state === "acquired" ? await this.hold() : state) === "held";
    }

    /** As if it were killed, or cut off. */
    vanish() {
        this.faults = { a: "down", b: "down", c: "down" };
    }

    private async swap(name: string, expected: string | undefined, next: string | undefined) {
        const { claims } = this.cluster;
        if (this.faults[name] === "hangs") await new Promise(() => {});
        if (this.faults[name] === "down") throw new Error("no route");
        if (claims.get(name) === expected) claims.set(name, next);
        if (this.faults[name]) throw new Error("no reply");
        return claims.get(name) === next;
    }
}

function twoRuns(cluster = new Cluster()) {
    return { cluster, first: new Run(cluster), second: new Run(cluster) };
}

describe.for<[string, Partial<Cluster>]>([
    ["under NOSPACE", {}],
    ["under CORRUPT", { errors: { read: "etcdserver: corrupt cluster" } }],
    ["where etcd refuses the lock", { alarmed: false, errors: { offer: "too many operations in txn request" } }],
])("%s", ([, condition]) => {
    test("one run acts at a time, through a long step, and leaves nothing behind", async () => {
        const { cluster, first, second } = twoRuns(Object.assign(new Cluster(), condition));
        expect(await first.mayAct()).toBe(true);
        for (let seconds = 0; seconds < 60; seconds++) {
            expect(await second.hold()).toEqual(waitingFor(`process ${process.pid}`));
            await pass(1);
        }
        expect(await first.hold()).toBe("held");
        await first.lock.unlock();
        expect([cluster.claimed, cluster.leases.size]).toEqual(["", 0]);
        expect(await second.mayAct()).toBe(true);
    });
});

test("a dead run's claims expire by the rival's own timer, whatever the date, and it cannot go on", async () => {
    const { first, second } = twoRuns();
    await first.mayAct();
    first.vanish();
    expect(await second.mayAct()).toBe(false);
    vi.setSystemTime(Date.now() + 86_400_000);
    await pass(9);
    expect(await second.mayAct()).toBe(false);
    await pass(1);
    expect(await second.mayAct()).toBe(true);
    first.faults = {};
    expect([await first.mayAct(), await second.mayAct()]).toEqual([false, true]);
});

test("rivals that split the nodes let go, and one then wins", async () => {
    const { cluster, first, second } = twoRuns(new Cluster([..."ab"]));
    [first.faults, second.faults] = [{ b: "down" }, { a: "down" }];
    const states = await Promise.all([first.hold(), second.hold()]);
    expect(states).toEqual([waitingFor("on b, no route"), waitingFor("on a, no route")]);
    expect(cluster.claimed).toBe("");
    [first.faults, second.faults] = [{}, {}];
    await pass(1);
    expect([await first.mayAct(), await second.mayAct()]).toEqual([true, false]);
});

test("a majority is enough, and a node that hangs is not waited for", async () => {
    const { first, second } = twoRuns();
    first.faults = { a: "hangs" };
    expect([await first.mayAct(), await second.mayAct()]).toEqual([true, false]);
});

test("a renewal whose reply is lost costs neither the claim nor its release", async () => {
    const { cluster, first } = twoRuns();
    await first.mayAct();
    first.faults = { a: "loses replies", b: "loses replies" };
    await pass(5);
    first.faults = {};
    expect([await first.hold(), cluster.claimed]).toEqual(["held", "abc"]);
    await first.lock.unlock();
    expect(cluster.claimed).toBe("");
});

test("a run that clears the alarm keeps its turn, and moves to etcd's lock", async () => {
    const { cluster, first, second } = twoRuns();
    await first.mayAct();
    cluster.alarmed = false;
    expect([await second.mayAct(), await first.mayAct(), cluster.claimed]).toEqual([false, true, ""]);
    expect(await second.hold()).toEqual(waitingFor("it is held by process"));
});

test("a run that takes etcd's lock still waits for a live claim, whose holder then gives way", async () => {
    const { cluster, first, second } = twoRuns();
    const before = second.inspect();
    await first.mayAct();
    cluster.alarmed = false;
    expect(await second.hold(before)).toBe("acquired");
    const old = second.inspect();
    expect(await second.hold(old)).toEqual(waitingFor("has a claim on a"));
    await pass(30);
    // An inspection that was slow shows the same texts, though they have been renewed.
    expect(await second.hold(old)).not.toBe("held");
    expect([await second.mayAct(), await first.mayAct(), await second.mayAct()]).toEqual([false, false, true]);
});

test("a run that takes etcd's lock clears the claims of a dead run", async () => {
    const { cluster, first, second } = twoRuns();
    await first.mayAct();
    first.vanish();
    cluster.alarmed = false;
    expect(await second.mayAct()).toBe(false);
    await pass(10);
    await second.mayAct();
    expect([await second.mayAct(), cluster.claimed]).toEqual([true, ""]);
});

test("a lock that etcd refuses is told from one that is held", async () => {
    const { cluster, first } = twoRuns();
    Object.assign(cluster, { alarmed: false, errors: { offer: "too many operations in txn request" } });
    first.vanish();
    expect(await first.hold()).toEqual(waitingFor("etcd refuses the lock (too many operations in txn request)"));
});

test("with a driver that has no claims, a run warns once and goes on", async () => {
    const run = new Run(new Cluster(), false);
    expect([await run.hold(), await run.hold()]).toEqual(["held", "held"]);
    expect(run.warnings).toEqual([expect.stringContaining("has no `swapClaim`")]);
});
