import { describe, expect, test } from "vitest";
import { createClientCertificate } from "../../etcd/pki/certificates";
import { Bed, is, once } from "../support/bed";
import { withClient } from "../support/clients/client";
import { signalIfAlive } from "../support/system/processes";
import { Admin } from "../../etcd/client/admin";
import { backOut } from "../../reconciler/adoption/back-out";
import type { Records } from "../../reconciler/stored/records";

async function writeAs(bed: Bed, user: string) {
    const { cert, key } = await createClientCertificate(bed.identity.pki!.authorities[0].clientCa, user, 3600_000);
    const login = { ...bed.credentials, clientCert: cert, clientKey: key };
    return withClient(bed.spec("a").clientUrl, login, (etcd) => etcd.put("k").value("v").exec());
}

describe.concurrent("with auth on", () => {
    test("a release that loses a promotion's credentials in a follower grows, with a follower first in the list", async (context) => {
        const bed = await Bed.running(context, "a b", { tls: true, version: "3.5.16", auth: true });
        const follower = (await bed.leader()) === "a" ? "b" : "a";
        const refusals: string[] = [];
        const onStatus = (line: string) => /promote.*trying again/.test(line) && refusals.push(line);
        await bed.up(follower === "a" ? "a b c" : "b a c", { onStatus });
        await bed.expectVoters("a b c");
        expect(refusals.filter((line) => !line.includes("in sync with leader"))).toEqual([]);
        await expect(writeAs(bed, "stranger")).rejects.toThrow("permission denied");
    });

    test("and tokens that last a second, a slow join, a rolling restart and a destroy work, since the package holds none", async (context) => {
        const bed = await Bed.running(context, "a b", { tls: true, auth: true, settings: { "auth-token-ttl": 1 } });
        bed.after = once(is("start", "c"), () => {
            const [pid] = bed.pids("c");
            signalIfAlive(pid, "SIGSTOP");
            setTimeout(signalIfAlive, 4000, pid, "SIGCONT");
        });
        await bed.up("a b c", { settings: { "auth-token-ttl": 2 } });
        await bed.expectVoters("a b c");
        expect(bed.callsOf("stop")).toEqual(expect.arrayContaining(["a", "b"]));
        await bed.destroy();
        expect(bed.pids()).toEqual([]);
    });

    test("the cluster's own client keeps its rights, and only `auth: false` turns it off", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        await writeAs(bed, "stranger");
        // Someone has begun by hand, and left root without its role.
        await bed.ask("a", (etcd) => etcd.auth.userAdd({ name: "root", password: "theirs" }));
        await bed.up("a", { auth: true });
        await writeAs(bed, "client");

        await bed.up("a");
        await expect(writeAs(bed, "stranger")).rejects.toThrow("permission denied");
        await bed.up("a", { auth: false });
        await writeAs(bed, "stranger");
    });
});

test("a back-out that fails halfway has turned off the auth that only the package could pass", async (context) => {
    const bed = await Bed.running(context, "a", { login: "password", auth: true, tls: true });
    const admin = new Admin(bed.driver("a").layout.listen.client, bed.identity);
    context.onTestFinished(() => admin.close());
    await admin.put("k", "v");
    const records = { erase: () => Promise.reject(new Error("killed")) } as unknown as Records;
    await expect(backOut(admin, records, { ...bed.identity, hadAuth: false })).rejects.toThrow("killed");
    expect(await admin.access.isEnabled()).toBe(false);
});
