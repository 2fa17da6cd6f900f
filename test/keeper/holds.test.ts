import { describe, expect, test } from "vitest";
import { createAuthority } from "../../etcd/pki/certificates";
import { Bed, is } from "../support/bed";
import { servedCertificate } from "../support/clients/client";
import { until } from "../support/system/waiting";
import { startKeeper } from "./bed";

const raiseNoSpace = (bed: Bed) =>
    bed.ask("a", async (etcd) => {
        const memberID = (await etcd.maintenance.status()).header.member_id;
        await etcd.maintenance.alarm({ action: "Activate", memberID, alarm: "Nospace" });
    });

describe.concurrent("a keeper stands still", () => {
    test("with no quorum, and for a member in maintenance", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const operation = { nodes: [bed.spec("c").id], until: "2100-01-01T00:00:00Z" };
        await bed.up("a b c", { intent: "begin-maintenance", operation });
        const keeper = startKeeper(context, bed);
        await keeper.reaches("healthy");
        await bed.kill("b");
        expect(await keeper.reaches("no-quorum")).toContain("b: stopped, with data");
        expect([keeper.steps(), bed.pids().length]).toEqual([[], 1]);
    });

    test("after a run that was killed, but goes on renewing", async (context) => {
        const leaves = { lifetimeMs: 30_000, serverNames: [] };
        const bed = await Bed.running(context, "a b c", { tls: true, leaves });
        const renamed = { lifetimeMs: 30_000, serverNames: ["new.example"] };
        await bed.upUntil("a b c d", is("writeTicket", "a"), { leaves: renamed });
        await bed.kill("c");
        const keeper = startKeeper(context, bed);
        for (const name of "abc") await keeper.ends(`renew ${name}: done`);
        const hasNewName = async (name: string) =>
            (await servedCertificate(bed.spec(name).clientUrl, bed.credentials)).subjectAltName!.includes(
                "new.example",
            );
        expect([await hasNewName("a"), await hasNewName("b")]).toEqual([true, false]);
        await keeper.reaches("unfinished-run");
        expect(keeper.steps().filter((step) => !step.startsWith("renew"))).toEqual([]);

        await bed.up("a b c d");
        await bed.wipe("d");
        await keeper.ends("rejoin d: done");
    });

    test("after a run that removed a member under an alarm, when it could store no spec", async (context) => {
        const bed = await Bed.running(context, "a b c d");
        await bed.kill("d");
        await raiseNoSpace(bed);
        await bed.upUntil("a b c", is("MemberRemove"));
        await bed.etcdctl("a", "etcdctl alarm disarm");
        const keeper = startKeeper(context, bed);
        await keeper.reaches("unfinished-run");
        expect(keeper.steps()).toEqual([]);
        await bed.up("a b c");
        await keeper.reaches("healthy");
        await bed.expectVoters("a b c");
    });

    test("once a destroy has begun, until a run takes that back", async (context) => {
        const bed = await Bed.running(context, "a b c");
        const keeper = startKeeper(context, bed);
        await keeper.reaches("healthy");
        await bed.upUntil("", is("MemberRemove"), { intent: "destroy" });
        await keeper.reaches("destroy");
        expect(keeper.steps()).toEqual([]);
        await bed.up("a b c");
        await keeper.reaches("healthy");
    });

    test("when the cluster has a CA that it lacks", async (context) => {
        const bed = await Bed.running(context, "a b c", { tls: true });
        const keeper = startKeeper(context, bed);
        await keeper.reaches("healthy");
        bed.identity.pki = { authorities: [...bed.identity.pki!.authorities, await createAuthority("next")] };
        await bed.up("a b c");
        await bed.kill("c");
        await keeper.reaches("other-cas");
        await startKeeper(context, bed).ends("start c: done");
        expect(keeper.steps()).toEqual([]);
    });

    test("and lets a run have the lock, while it waits for a join that does not end", async (context) => {
        const bed = await Bed.running(context, "a b c");
        await bed.wipe("c");
        bed.after = (call) => is("start", "c")(call) && bed.pids("c").forEach((pid) => process.kill(pid, "SIGSTOP"));
        const keeper = startKeeper(context, bed);
        await until("it has started the learner", () => bed.callsOf("start").length > 0);
        await bed.up("a b d", { timeouts: { lock: "40s" } });
        await keeper.ends("rejoin c: left");
        await keeper.reaches("healthy");
        await bed.expectVoters("a b d");
    });
});
