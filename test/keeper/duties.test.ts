import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Etcd3 } from "etcd3";
import { describe, expect, test } from "vitest";
import { OWN_PREFIX } from "../../reconciler/stored/records";
import { Bed } from "../support/bed";
import { secretsIn } from "../support/checks/secrets";
import { corruptValue, raiseCorrupt } from "../support/corrupt";
import { until } from "../support/system/waiting";
import { kitFor, startKeeper } from "./bed";

const QUOTA = 8_000_000;
const alarms = async (etcd: Etcd3) => (await etcd.maintenance.alarm({ action: "Get" })).alarms;
const put = (etcd: Etcd3, bytes: number) => etcd.put("k").value(Buffer.alloc(bytes)).exec();
const sizeOf = async (etcd: Etcd3) => Number((await etcd.maintenance.status()).dbSize);
const revisionOf = async (etcd: Etcd3) => (await etcd.get("k").exec()).header.revision;
const compact = async (etcd: Etcd3) => etcd.kv.compact({ revision: await revisionOf(etcd), physical: true });

describe.concurrent("a keeper", () => {
    test("rebuilds a corrupt member that no alarm has named", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await corruptValue(bed, "c");
        const idle = startKeeper(context, bed, { duties: ["start", "rejoin"] });
        expect(await idle.reaches("corrupt")).toContain("data differs");
        expect(idle.steps()).toEqual([]);

        await startKeeper(context, bed).ends("rejoin c: done");
        expect(await bed.ask("c", (etcd) => etcd.get("precious").string())).toBe("the right value");
        await bed.expectHealthy("a b c");
    });

    test("rebuilds a member under CORRUPT, where it cannot read the stored spec", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "compact-hash-check-time": 1e9 } });
        await raiseCorrupt(bed, "c");
        await startKeeper(context, bed).ends("rejoin c: done");
        expect(await bed.ask("c", (etcd) => etcd.get("precious").string())).toBe("the right value");
        await bed.expectHealthy("a b c");
    });

    test("defragments before the quota is reached, the leader last", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "quota-backend-bytes": QUOTA } });
        const keeper = startKeeper(context, bed);
        await keeper.reaches("healthy");
        await bed.ask("a", async (etcd) => {
            for (let count = 0; count < 56; count++) await put(etcd, 100_000);
            while ((await sizeOf(etcd)) < 0.72 * QUOTA) await put(etcd, 20_000);
            await compact(etcd);
            // etcd counts freed pages only at later writes.
            await until(
                "every member is defragmented",
                async () => (await put(etcd, 1), keeper.repairs().length === 3),
            );
            expect(await alarms(etcd)).toEqual([]);
        });
        expect(keeper.repairs().sort()).toEqual(["a", "b", "c"].map((name) => `defragment ${name}: done`));
        expect(keeper.steps().map((step) => step.split(" ")[0])).toEqual([
            "defragment",
            "defragment",
            "move",
            "defragment",
        ]);
        for (const name of "abc") expect(await bed.ask(name, sizeOf)).toBeLessThan(QUOTA / 4);
    });

    test("clears NOSPACE once there is room", async (context) => {
        const bed = await Bed.running(context, "a b c", { settings: { "quota-backend-bytes": QUOTA } });
        await bed.ask("a", async (etcd) => {
            await until(
                "it is full",
                () =>
                    put(etcd, 200_000).then(
                        () => false,
                        () => true,
                    ),
                60_000,
                0,
            );
            await compact(etcd);
        });
        await startKeeper(context, bed).reaches("healthy");
        await bed.expectHealthy("a b c");
    });

    test("rejoins a member by password, and one that runs on deleted files", async (context) => {
        const bed = await Bed.running(context, "a b c", {
            tls: true,
            login: "password",
            auth: true,
            settings: { "bcrypt-cost": 4 },
        });
        rmSync(bed.driver("b").layout.dataDir, { recursive: true });
        await startKeeper(context, bed).ends("rejoin b: done");
        await bed.expectVoters("a b c");
        expect(JSON.stringify(kitFor(bed))).not.toContain(bed.identity.passwords!.client);
    });

    test("leaves the other members' certificates alone while one member's cannot be used", async (context) => {
        const leaves = { lifetimeMs: 3600_000, serverNames: [] };
        const bed = await Bed.running(context, "a b c", { tls: true, leaves, timeouts: { change: "1s" } });
        for (const name of "bc") {
            const file = join(bed.optionsOf(name).folder, "etcd.json");
            const config = JSON.parse(readFileSync(file, "utf8"));
            config["pulumi-etcd-cluster"].validity.renewAt = Date.now();
            writeFileSync(file, JSON.stringify(config));
        }
        writeFileSync(join(bed.driver("a").layout.tlsDir, "peer-client.pem"), "spoilt");
        bed.driverChanges = (name) =>
            name === "a" ? { writeTicket: () => Promise.reject(new Error("read-only")) } : {};
        const keeper = startKeeper(context, bed);
        await keeper.ends("renew a: failed", 2);
        expect(await keeper.reaches("unhealed")).toContain("The certificates of b expire at");
        expect(bed.callsOf("writeTicket")).toEqual([]);

        bed.driverChanges = () => ({});
        for (const name of "abc") await keeper.ends(`renew ${name}: done`);
    });

    test("does only the duties that it has, and holds no key that they do not need", async (context) => {
        const bed = await Bed.running(context, "a b c d e", { tls: true });
        const duties = ["start", "defragment"] as const;
        const { clientCa, peerCa } = bed.identity.pki!.authorities[0];
        const bodyOf = (pem = "") => pem.split("\n")[2];
        const secrets = [bodyOf(clientCa.key), bodyOf(peerCa.key), bed.identity.signingKey as string];
        const heldBy = (kit: object) =>
            secretsIn(JSON.stringify(kit), ...secrets).filter((one) => secrets.includes(one));
        expect(heldBy(kitFor(bed, { duties: [...duties] }))).toEqual([]);
        expect(heldBy(kitFor(bed))).toEqual(secrets.slice(0, 2));

        await Promise.all([bed.wipe("d"), bed.kill("e")]);
        const keeper = startKeeper(context, bed, { duties: [...duties] });
        expect(await keeper.reaches("unhealed")).toContain("d: stopped, no data");
        expect(keeper.steps()).toEqual(["start e on its data"]);
    });

    test("shares the work with a second, and neither writes while there is none", async (context) => {
        const bed = await Bed.running(context, "a b c d e");
        const keepers = [startKeeper(context, bed), startKeeper(context, bed, { name: "other" })];
        for (const keeper of keepers) await keeper.reaches("healthy");
        const witness = bed.witness("a b c d e");
        await Promise.all([bed.wipe("d"), bed.wipe("e")]);
        const hasHealed = async () =>
            bed.callsOf("MemberPromote").length >= 2 &&
            bed.expectVoters("a b c d e").then(
                () => true,
                () => false,
            );
        await until("both vote again", hasHealed, 120_000);
        for (const keeper of keepers) await keeper.reaches("healthy");
        await witness.verify(bed.urls("a b c d e"));
        expect([bed.callsOf("MemberRemove").length, bed.callsOf("start").sort()]).toEqual([2, ["d", "e"]]);

        const states = () =>
            bed.ask("a", (etcd) => etcd.getAll().prefix(`${OWN_PREFIX}${bed.clusterId}/keepers/`).strings());
        await until(
            "both say so",
            async () => Object.values(await states()).filter((text) => text.includes('"healthy"')).length === 2,
        );
        const [revision, renewals] = [await bed.ask("a", revisionOf), bed.callsOf("LeaseKeepAlive").length];
        await until("each has renewed its key twice", () => bed.callsOf("LeaseKeepAlive").length >= renewals + 4);
        expect(await bed.ask("a", revisionOf)).toBe(revision);
    });

    test("backs off from a repair that fails, also after its own restart, and gives up until the next run", async (context) => {
        const bed = await Bed.running(context, "a b c", { timeouts: { change: "1s" } });
        await bed.kill("c");
        bed.driverChanges = (name) => (name === "c" ? { start: () => Promise.reject(new Error("no such unit")) } : {});
        const first = startKeeper(context, bed);
        await first.ends("start c: failed", 2);
        await first.stop();

        const key = `${OWN_PREFIX}${bed.clusterId}/journal`;
        const journal = await bed.ask("a", (etcd) => etcd.get(key).json() as Promise<{ attempts: object[] }>);
        expect(journal.attempts).toMatchObject([{ kind: "start", count: 2 }]);
        bed.driverChanges = () => ({});
        // Four more failures would take 42 minutes.
        const attempts = [{ ...journal.attempts[0], count: 6, at: "2020-01-01T00:00:00.000Z" }];
        await bed.ask("a", (etcd) =>
            etcd
                .put(key)
                .value(JSON.stringify({ ...journal, attempts }))
                .exec(),
        );
        const second = startKeeper(context, bed);
        await second.reaches("unhealed");
        expect(second.steps()).toEqual([]);

        await bed.up("a b c");
        await second.reaches("healthy");
        await bed.kill("c");
        await second.ends("start c: done");
    });
});
