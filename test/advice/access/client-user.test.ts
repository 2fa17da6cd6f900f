// The user that the cluster's `clientCert` logs in as, when someone else has been at etcd's auth.
import { describe, expect, test } from "vitest";
import { createClientCertificate } from "../../../etcd/pki/certificates";
import { followAdvice } from "../../support/advice";
import { Bed } from "../../support/bed";
import { isServed } from "../../support/checks/refusal";
import type { Cleanup } from "../../support/system/scratch";

async function withAuthOnByHand(context: Cleanup, ...commands: string[]) {
    const bed = await Bed.running(context, "a", { tls: true });
    for (const command of [...commands, "user add root:theirs", "auth enable"])
        await bed.etcdctl("a", `etcdctl ${command}`);
    return bed;
}

async function clientCertWrites(bed: Bed) {
    const { cert, key } = await createClientCertificate(bed.identity.pki!.authorities[0].clientCa, "client", 3600_000);
    const login = { ...bed.credentials, clientCert: cert, clientKey: key };
    return isServed(bed.spec("a").clientUrl, login, (etcd) => etcd.put("/k").value("v").exec());
}

const logsIn = (bed: Bed, name: string) =>
    isServed(bed.spec("a").clientUrl, bed.credentials, (etcd) => etcd.auth.authenticate({ name, password: "theirs" }));

describe.concurrent("with auth turned on by hand", () => {
    test.for([true, undefined])(
        "and `auth` %s, `clientCert` gets its rights, and gets them back",
        async (auth, context) => {
            const bed = await withAuthOnByHand(context);
            expect(await clientCertWrites(bed)).toBe(false);
            await bed.up("a", { auth });
            expect([await clientCertWrites(bed), await logsIn(bed, "root")]).toEqual([true, true]);

            await bed.etcdctl("a", "etcdctl user revoke-role client root");
            await bed.up("a", { auth });
            expect(await clientCertWrites(bed)).toBe(true);
        },
    );

    test("the password of a user called client, with no role, does not get all rights", async (context) => {
        const bed = await withAuthOnByHand(context, "user add client:theirs");
        await bed.up("a");
        expect([await clientCertWrites(bed), await logsIn(bed, "client")]).toEqual([true, false]);
    });

    test("a user called client keeps its narrow role, and `auth: true` is refused until it is deleted", async (context) => {
        const narrow = ["user add client:theirs", "role add narrow", "user grant-role client narrow"];
        const bed = await withAuthOnByHand(context, ...narrow);
        await bed.up("a");
        await followAdvice("other-client-user", {
            meet: () => bed.up("a", { auth: true }),
            advice: /`(etcdctl user delete client)`/,
            async follow([, command]) {
                expect((await bed.ask("a", (etcd) => etcd.auth.userGet({ name: "client" }))).roles).toEqual(["narrow"]);
                await bed.etcdctl("a", command);
                await bed.up("a", { auth: true });
            },
            async expectHealthy() {
                await bed.expectHealthy("a");
                expect(await clientCertWrites(bed)).toBe(true);
            },
        });
    });
});
