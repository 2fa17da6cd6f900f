// Certificates and logins that would cut clients off.
import { describe, expect, test, vi } from "vitest";
import { createAuthority } from "../../../etcd/pki/certificates";
import { DEFAULT_LEAVES } from "../../../etcd/pki/pki";
import { DEFAULT_VERSION } from "../../../etcd/releases/versions";
import { followAdvice } from "../../support/advice";
import { Bed } from "../../support/bed";

// Not beside other tests, which would share its clock.
test("a run goes on once this machine's clock is set right", async (context) => {
    const bed = await Bed.running(context, "a", { tls: true });
    const now = Date.now;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 3 * 3600_000);
    context.onTestFinished(() => clock.mockRestore());
    await followAdvice("clock", {
        meet: () => bed.up("a b"),
        advice: /Correct the wrong clock/,
        follow: () => (clock.mockRestore(), bed.up("a b")),
        expectHealthy: () => bed.expectHealthy("a b"),
    });
});

describe.concurrent("the advice cures", () => {
    test("a state that lacks the members' CA, and someone else's user called `client`", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true });
        const newest = bed.identity.pki!;
        bed.identity.pki = { authorities: [await createAuthority(newest.authorities[0].name)] };
        await followAdvice("untrusted-signer", {
            meet: () => bed.up("a"),
            advice: /`pulumi stack import`/,
            follow: () => ((bed.identity.pki = newest), bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a"),
        });

        for (const command of ["user add client:theirs", "role add app", "user grant-role client app"])
            await bed.etcdctl("a", `etcdctl ${command}`);
        await followAdvice("other-client-user", {
            meet: () => bed.up("a", { auth: true }),
            advice: /`(etcdctl user delete \w+)`/,
            follow: ([, command]) => bed.etcdctl("a", command).then(() => bed.up("a", { auth: true })),
            expectHealthy: () => bed.expectHealthy("a"),
        });
        expect(bed.status.isAuthOn).toBe(true);
    });

    test("a member that takes no login from a certificate", async (context) => {
        const bed = await Bed.running(context, "a", { tls: true, auth: true });
        const restartWith = async (isOn: boolean) => {
            const driver = bed.driver("a");
            const config = JSON.parse((await driver.inspect()).ticket!);
            config["client-transport-security"]["client-cert-auth"] = isOn;
            await driver.stop();
            await driver.writeTicket({ config: JSON.stringify(config), version: DEFAULT_VERSION });
            await driver.start(DEFAULT_VERSION);
        };
        await restartWith(false);
        await followAdvice("shut-out", {
            meet: () => bed.up("a", { timeouts: { start: "5s" } }),
            advice: /Turn on their `client-cert-auth`/,
            follow: () => restartWith(true).then(() => bed.up("a")),
            expectHealthy: () => bed.expectHealthy("a"),
        });
    });

    test("a certificate with more names than a handshake takes", async (context) => {
        const bed = await Bed.running(context, "a b", { tls: true });
        const serverNames = Array.from({ length: 600 }, (_, index) => `${"long-name.".repeat(20)}n${index}.test`);
        await followAdvice("unusable-certificate", {
            meet: () => bed.up("a b", { leaves: { ...DEFAULT_LEAVES, serverNames } }),
            advice: /Undo the change/,
            follow: () => bed.up("a b"),
            expectHealthy: () => bed.expectHealthy("a b"),
        });
    });
});
