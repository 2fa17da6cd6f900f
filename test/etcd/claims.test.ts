// Runs that etcd cannot keep apart with its lock.
import { describe, expect, test } from "vitest";
import { Admin } from "../../etcd/client/admin";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import { Bed } from "../support/bed";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";

const NAMES = [..."abc"];
const claimsOn = (bed: Bed) => Promise.all(NAMES.map(async (name) => (await bed.driver(name).inspect()).claim));

describe.concurrent("with no lock in etcd", () => {
    test("two runs under NOSPACE restart one member at a time", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "quota-backend-bytes": 3_000_000 } });
        const fill = bed.ask("a", async (etcd) => {
            for (;;) await etcd.put("k").value("v".repeat(8000));
        });
        await expect(fill).rejects.toThrow("space exceeded");

        const lines: string[] = [];
        const options = {
            settings: { "quota-backend-bytes": 50_000_000 },
            onStatus: (line: string) => lines.push(line),
        };
        await Promise.all([bed.up("a b c", options), bed.up("a b c", options)]);
        const turns = bed.calls.filter(({ method }) => method === "stop" || method === "start");
        expect(turns.map(({ method }) => method).join(" ")).toBe("stop start stop start stop start");
        expect(bed.callsOf("stop").sort()).toEqual(NAMES);
        expect(lines.join("\n")).toMatch(/waiting for the lock: .*claim/);
        await bed.put("after");
        expect(await claimsOn(bed)).toEqual([undefined, undefined, undefined]);
    });

    test("a run takes out a setting under which etcd refuses the lock", async (context) => {
        const bed = await refusingTransactions(context);
        await bed.up("a b c", { timeouts: { lock: "15s" } });
        for (const name of NAMES) await transact(bed, name);
        expect(await claimsOn(bed)).toEqual([undefined, undefined, undefined]);
    });

    test("a setting under which etcd would refuse the lock is put back at the first member", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await expect(bed.up("a b c", { settings: { "max-txn-ops": 0 }, timeouts: { start: "10s" } })).rejects.toThrow(
            /too many operations[^]*put back as it was/,
        );
        for (const name of NAMES) await transact(bed, name);
    });

    test("a cluster that refuses the lock is destroyed", async (context) => {
        const bed = await refusingTransactions(context);
        await bed.destroy({ timeouts: { lock: "15s" } });
        expect(bed.pids()).toEqual([]);
    });
});

const transact = (bed: Bed, name: string) => bed.ask(name, (etcd) => etcd.if("k", "Version", "==", 0).commit());

/** As an earlier release could leave it, with `max-txn-ops: 0` on every member. */
async function refusingTransactions(context: Cleanup) {
    const bed = await Bed.running(context, "a b c", { settings: { "max-txn-ops": 64 } });
    bed.defaults.settings = {};
    for (const name of NAMES) {
        const driver = bed.driver(name);
        const ticket = { ...JSON.parse((await driver.inspect()).ticket!), "max-txn-ops": 0 };
        await driver.stop();
        await driver.writeTicket({ config: JSON.stringify(ticket), version: DEFAULT_VERSION });
        await driver.start(DEFAULT_VERSION);
        const refuses = async () => /too many operations/.test(await transact(bed, name).then(() => "", String));
        await until(`${name} refuses transactions`, refuses);
    }
    return bed;
}

test.concurrent("renewing a lease does not disturb the call after it", async (context) => {
    const bed = await Bed.running(context, "a", { tls: true });
    const admin = new Admin(new URL(bed.spec("a").clientUrl).host, bed.identity);
    context.onTestFinished(() => admin.close());
    const lease = await admin.grantLease(60);
    for (let round = 0; round < 5; round++) {
        await admin.renewLease(lease);
        await admin.put("/round", String(round), lease);
    }
    expect(await admin.entriesUnder("/round")).toEqual([{ key: "/round", value: "4", lease }]);
});
