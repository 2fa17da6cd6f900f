// Changes that adopted members stand in the way of.
import { describe, expect, test } from "vitest";
import { createAuthority } from "../../../etcd/pki/certificates";
import { DEFAULT_VERSION } from "../../../etcd/releases/versions";
import { recoveryKey } from "../../../spec/requests";
import { followAdvice } from "../../support/advice";
import { restoreOf, saveSnapshot } from "../../support/backups/snapshots";
import { Bed } from "../../support/bed";
import { contentsOf } from "../../support/clients/client";
import { until } from "../../support/system/waiting";
import type { Cleanup } from "../../support/system/scratch";

const SOON = { timeouts: { start: "2s", destroy: "2s" } };
const FORCE_DELETE = /PULUMI_ETCD_FORCE_DELETE=(\w+)/;

/** `old` has the key "kept" and none of the package's, so `bed` can adopt it while the test can still stop its members. */
async function toAdopt(context: Cleanup, names: string, tls = false) {
    const old = await Bed.running(context, names, { tls });
    await old.ask("x", (etcd) => etcd.delete().all());
    await old.put("kept", "x");
    const adopt = { endpoints: old.urls(names), clusterId: old.clusterId!, retire: false };
    const bed = await Bed.create(context, { adopt });
    bed.identity.pki = old.identity.pki;
    return { old, bed, retire: { adopt: { ...adopt, retire: true } } };
}

describe.concurrent("retiring the adopted members, as advised,", () => {
    test("lets the CA be rotated", async (context) => {
        const { bed, retire } = await toAdopt(context, "x", true);
        await bed.up("a");
        const one = bed.identity.pki!;
        const both = { authorities: [...one.authorities, await createAuthority("next")] };
        const upWith = (pki: typeof one, options = {}) => ((bed.identity.pki = pki), bed.up("a", options));
        await followAdvice("rotation-beside-adopted", {
            meet: () => upWith(both),
            advice: /one name[^]*`adopt.retire`/,
            follow: () => upWith(one, retire).then(() => upWith(both, retire)),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("lets a snapshot be restored", async (context) => {
        const { bed, retire } = await toAdopt(context, "x");
        await bed.up("a");
        const restore = restoreOf(await saveSnapshot(bed, "a"));
        await bed.put("later");
        await followAdvice("refound-beside-adopted", {
            meet: () => bed.up("a", restore),
            advice: /First set `adopt.retire`/,
            follow: () => bed.up("a", retire).then(() => bed.up("a", { ...retire, ...restore })),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("removes one that is down", async (context) => {
        const { old, bed, retire } = await toAdopt(context, "x y");
        await bed.up("a");
        await old.kill("y");
        await followAdvice("voter-down", {
            meet: () => bed.up("a", { timeouts: { start: "5s" } }),
            advice: /set `adopt.retire`/,
            follow: () => bed.up("a", retire),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });
});

describe.concurrent("when the quorum is lost with an adopted member, the advice", () => {
    async function withoutQuorum(context: Cleanup) {
        const { old, bed } = await toAdopt(context, "x");
        await bed.up("a");
        await old.kill("x");
        return { old, bed };
    }

    test("brings it back", async (context) => {
        const { old, bed } = await withoutQuorum(context);
        await followAdvice("no-quorum", {
            meet: () => bed.up("a", SOON),
            advice: /Start them yourself/,
            follow: () =>
                old
                    .driver("x")
                    .start(DEFAULT_VERSION)
                    .then(() => bed.up("a")),
            async expectHealthy() {
                await bed.put("later");
                expect(await contentsOf([...bed.urls("a"), ...old.urls("x")], {})).toEqual(["kept", "later"]);
            },
        });
    });

    test("lets a recovery run", async (context) => {
        const { bed } = await withoutQuorum(context);
        const recovery = { recover: recoveryKey("lost-quorum-1"), timeouts: { start: "5s" } };
        await followAdvice("refound-beside-adopted", {
            meet: () => bed.up("a", recovery),
            advice: FORCE_DELETE,
            follow: ([, name]) => bed.up("a", { ...recovery, forceDeleted: [name] }),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("lets a destroy leave the adopted cluster working", async (context) => {
        const { old, bed } = await withoutQuorum(context);
        await followAdvice("adopted-quorum", {
            meet: () => bed.destroy(SOON),
            advice: /Bring back the members/,
            follow: () =>
                old
                    .driver("x")
                    .start(DEFAULT_VERSION)
                    .then(() => bed.destroy()),
            expectHealthy: () => old.expectHealthy("x", ["kept"]),
        });
        expect(bed.pids()).toEqual([]);
    });

    test("lets a destroy end what is left", async (context) => {
        const { bed } = await withoutQuorum(context);
        await followAdvice("adopted-quorum", {
            meet: () => bed.destroy(SOON),
            advice: FORCE_DELETE,
            follow: ([, name]) => bed.destroy({ forceDeleted: [name] }),
            expectHealthy: async () => expect(bed.pids()).toEqual([]),
        });
    });
});

describe.concurrent("an adopted database that is larger than the quota is joined", () => {
    const quotaOf = (mebibytes: number) => ({ settings: { "quota-backend-bytes": mebibytes * 2 ** 20 } });

    /** Its file has 1.2 MB that a deleted key has left unused. */
    async function withLargeFile(context: Cleanup) {
        const { old, bed, retire } = await toAdopt(context, "x");
        await old.ask("x", async (etcd) => {
            await etcd.put("large").value("v".repeat(1_200_000)).exec();
            const { header } = await etcd.delete().key("large").exec();
            await etcd.kv.compact({ revision: header.revision, physical: true });
            await until("the file has grown", async () => Number((await etcd.maintenance.status()).dbSize) > 2 ** 20);
        });
        bed.defaults = { ...retire, ...quotaOf(1) };
        return { old, bed };
    }

    test("under a higher quota", async (context) => {
        const { bed } = await withLargeFile(context);
        await followAdvice("large-adopted", {
            meet: () => bed.up("a"),
            advice: /Raise "quota-backend-bytes"/,
            follow: () => bed.up("a", quotaOf(16)),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });

    test("once it is defragmented", async (context) => {
        const { old, bed } = await withLargeFile(context);
        await followAdvice("large-adopted", {
            meet: () => bed.up("a"),
            advice: /defragment the adopted members/,
            follow: () => old.etcdctl("x", "etcdctl defrag").then(() => bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a", ["kept"]),
        });
    });
});
