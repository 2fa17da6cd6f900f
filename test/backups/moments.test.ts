import { describe, expect, test } from "vitest";
import { Random } from "../simulation/random";
import { until } from "../support/system/waiting";
import { revisionOf } from "../support/backups/keeper";
import { BackupBed } from "./bed";
import { Workload } from "./workload";

describe.concurrent("a continuous backup", () => {
    test.for([
        ["3.6.17", 50, { encrypted: true, tls: true }],
        ["3.5.36", 5, {}],
        ["3.7.4", 5, { login: "password", auth: true }],
    ] as const)(
        "of etcd %s restores %i random revisions, each as etcd itself had it",
        async ([version, count, options], context) => {
            const backups = await BackupBed.running(context, "a", { version, ...options });
            const [{ bed }, random] = [backups, new Random(count)];
            const { first, workload } = await bed.ask("a", async (etcd) => {
                const workload = new Workload(etcd, random);
                await workload.run(300);
                // Each keeper takes a snapshot of its own, in the middle of the writes.
                for (const name of ["one", "two", "three"]) {
                    const keeper = backups.startKeeper({ name });
                    while (keeper.told(/Saved a snapshot/).length === 0) await workload.run(20);
                    await workload.run(500);
                    if (name !== "three") await keeper.stop();
                }
                return { first: (await backups.archive.list("scheduled")).at(-1)!.revisions!.high, workload };
            });
            const { revision: last } = await backups.caughtUp();

            const bases = new Set<string>();
            for (const revision of [
                first,
                last,
                ...Array.from({ length: count }, () => first + random.below(last - first)),
            ]) {
                const live = await backups.liveAt(revision);
                const leases = [...workload.longLeases.keys()].filter((id) =>
                    live.some((row) => row.includes(` ${id} `)),
                );
                const restored = await backups.restoredAt(revision, { leases });
                expect(restored.rows, `at revision ${revision}`).toEqual(live);
                expect(restored.ttls).toEqual(leases.map((id) => workload.longLeases.get(id)));
                bases.add(restored.from);
            }
            expect(bases.size).toBeGreaterThan(1);
        },
    );

    test("takes a time for the last revision before it, and a large transaction whole", async (context) => {
        const backups = await BackupBed.running(context, "a b c");
        const { bed } = backups;
        const before = new Date().toISOString();
        await backups.startKeeper().tells(/Saved a snapshot/);
        // The deletes of these take several of a watch's fragments.
        const keyOf = (index: number) => Buffer.from(`/big/${index}/`.padEnd(4000, "x"));
        await bed.ask("a", async (etcd) => {
            for (let start = 0; start < 1500; start += 100)
                await etcd.kv.txn({
                    success: Array.from({ length: 100 }, (_, index) => ({
                        request_put: { key: keyOf(start + index) },
                    })),
                });
        });
        await backups.caughtUp();
        const full = await backups.caughtUp();
        const { header } = await bed.ask("a", (etcd) => etcd.delete().prefix("/big/").exec());
        await backups.caughtUp();

        const restored = await backups.restoredAt(full.time);
        expect([restored.revision, restored.rows]).toEqual([full.revision, await backups.liveAt(full.revision)]);
        expect(restored.rows.filter((row) => row.startsWith("/big/"))).toHaveLength(1500);
        expect(
            (await backups.restoredAt(Number(header.revision))).rows.filter((row) => row.startsWith("/big/")),
        ).toEqual([]);
        await expect(backups.find(before)).rejects.toThrow("is before the oldest snapshot");
        await expect(backups.find("2099-01-01T00:00:00.000Z")).rejects.toThrow("is after the last moment in the store");
        await expect(backups.find(10 ** 9)).rejects.toThrow("is after the last revision");
    });

    test("brings back a cluster that has lost all its data, which then takes writes, compacts and grows", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const { bed } = backups;
        const keeper = backups.startKeeper();
        await keeper.tells(/Saved a snapshot/);
        await bed.ask("a", async (etcd) => {
            for (let start = 0; start < 30_000; start += 100) {
                const keys = Array.from({ length: 100 }, (_, index) => Buffer.from(`k${start + index}`));
                await etcd.kv.txn({ success: keys.map((key) => ({ request_put: { key, value: Buffer.alloc(200) } })) });
            }
            await etcd
                .put("leased")
                .value("v")
                .lease((await etcd.leaseClient.leaseGrant({ TTL: 8 })).ID);
        });
        await backups.caughtUp();
        await keeper.stop();
        await bed.wipe("a");

        const restore = { at: "latest", key: "restore:latest" };
        await bed.up("a b c", { restore });
        expect(await bed.ask("c", (etcd) => etcd.getAll().prefix("k").count())).toBe(30_000);
        await until(
            "the lease has expired",
            async () => (await bed.ask("c", (etcd) => etcd.get("leased").string())) === null,
        );
        await bed.ask("a", async (etcd) => {
            await etcd.delete().prefix("k");
            await etcd.kv.compact({ revision: await revisionOf(etcd), physical: true });
        });
        const { clusterId } = bed;
        await bed.up("a b c", { restore });
        expect(bed.clusterId).toBe(clusterId);
        await bed.expectHealthy("a b c", []);
    });
});
