// What can be wrong with the cluster that `adopt` names.
import { createHash } from "node:crypto";
import { expect, test, type TestContext } from "vitest";
import { EngineRun } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";
import { withClient } from "../../support/clients/client";
import { handMadeCluster, type HandMadeMember } from "../../support/hand-made";
import { openSslCa } from "../../support/openssl";
import { scratchFolder } from "../../support/system/scratch";
import { OneMember } from "./program";
import { relay } from "./relay";

async function plainPair(context: TestContext, flags: Parameters<typeof handMadeCluster>[2] = {}, size = 1) {
    const old = await handMadeCluster(context, "3.5.36", flags, { size, tls: false });
    return { old, stack: new OneMember(context, false) };
}

/** etcd derives a lone member's cluster id from its peer URL and the token. One id in 1,800 has 16 decimal digits or fewer. */
function tokenForShortId({ peerUrl }: HandMadeMember) {
    const idOf = (data: string | Buffer) => createHash("sha1").update(data).digest().subarray(0, 8);
    let token = 0;
    while (idOf(idOf(`${peerUrl}${token}`)).readBigUInt64BE() >= 10n ** 16n) token++;
    return { "initial-cluster-token": token };
}

test("a cluster id of 16 decimal digits or fewer is accepted, also on later runs", async (context) => {
    const { old, stack } = await plainPair(context, tokenForShortId);
    const clusterId = BigInt(`0x${old.clusterId}`).toString();
    expect(clusterId.length).toBeLessThanOrEqual(16);
    await stack.adopt(old, { clusterId });
    expect((await stack.adopt(old, { clusterId })).steps).toEqual([]);
    expect(stack.outputs.clusterId).toBe(old.clusterId);
    await stack.expectHealthy(2);
});

test("a wrong id is refused with the right one", async (context) => {
    const { old, stack } = await plainPair(context);
    await followAdvice("adopt-wrong-id", {
        meet: () => stack.adopt(old, { clusterId: "1234" }),
        advice: /set `clusterId: "(\w+)"`/,
        follow: ([, clusterId]) => stack.adopt(old, { clusterId }),
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a cluster that another stack has adopted is left to it", async (context) => {
    const { old, stack } = await plainPair(context);
    const other = new OneMember(context, false);
    await other.adopt(old);
    await followAdvice("adopt-owned", {
        meet: () => stack.adopt(old),
        advice: /destroy that stack first/,
        follow: async () => {
            await new EngineRun().delete(other.membership);
            await stack.adopt(old);
        },
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a cluster with no quorum is told from one that does not answer", async (context) => {
    const { old, stack } = await plainPair(context, {}, 2);
    await old.stop(1);
    await followAdvice("adopt-no-quorum", {
        meet: () => stack.adopt(old),
        advice: /Start its members that are down/,
        follow: async () => {
            await old.restart(1);
            await stack.adopt(old);
        },
        expectHealthy: () => stack.expectHealthy(3),
    });
});

test("auth by password is named", async (context) => {
    const { old, stack } = await plainPair(context, { "bcrypt-cost": 4 });
    await withClient(old.endpoints[0], {}, async ({ auth }) => {
        await auth.userAdd({ name: "root", password: "sesame" });
        await auth.userGrantRole({ user: "root", role: "root" });
        await auth.authEnable();
    });
    await followAdvice("adopt-login", {
        meet: () => stack.adopt(old),
        advice: /user name is empty[^]*Pass the password of its user `root` as `adopt.password`/,
        follow: async () => {
            const program = { options: { login: "password", auth: true } };
            await expect(stack.adopt(old, { password: "wrong" }, program)).rejects.toThrow("refuses `adopt.password`");
            await stack.adopt(old, { password: "sesame\n" }, program);
        },
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a wrong CA is named", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", {}, { size: 1 });
    const stack = new OneMember(context);
    await followAdvice("adopt-tls", {
        meet: () => stack.adopt(old, { ca: openSslCa(scratchFolder(context), "kubernetes") }),
        advice: RegExp(`${old.endpoints[0]}: .*certificate[^]*Pass as \`adopt.ca\` the CA that signed`),
        follow: () => stack.adopt(old),
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a cluster that serves its metrics elsewhere needs its quota written", async (context) => {
    const { old, stack } = await plainPair(context, ({ sparePort }) => ({
        "listen-client-http-urls": `http://127.0.0.1:${sparePort}`,
    }));
    await followAdvice("adopt-unknown-quota", {
        meet: () => stack.adopt(old),
        advice: /\/metrics[^]*Set "([\w-]+)" in `settings` .* or to (\d+) if they have none/,
        follow: ([, name, bytes]) => stack.adopt(old, {}, { settings: { [name]: Number(bytes) } }),
        expectHealthy: () => stack.expectHealthy(2),
    });
});

/** The tools have no such release, so a relay rewrites the version in the member's replies. */
async function posingAs(context: TestContext, pose: { version: string }) {
    const { old, stack } = await plainPair(context, ({ sparePort }) => ({
        "advertise-client-urls": `http://127.0.0.1:${sparePort}`,
    }));
    const edit = (bytes: Buffer) => Buffer.from(bytes.toString("latin1").replace("3.5.36", pose.version), "latin1");
    const { url } = await relay(context, old.endpoints, edit);
    return { old: { ...old, endpoints: [url] }, stack };
}

test("etcd 3.4 must be upgraded first", async (context) => {
    const pose = { version: "3.4.36" };
    const { old, stack } = await posingAs(context, pose);
    await followAdvice("adopt-old-version", {
        meet: () => stack.adopt(old),
        advice: /runs etcd 3.4.36.*Upgrade the old members to 3.5/,
        follow: () => ((pose.version = "3.5.36"), stack.adopt(old)),
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a patch that new members cannot run needs `version`", async (context) => {
    const { old, stack } = await posingAs(context, { version: "3.5.10" });
    await followAdvice("adopt-unknown-version", {
        meet: () => stack.adopt(old),
        advice: /runs etcd 3.5.10.*Set `version` to the newest release of the same minor/,
        follow: () => stack.adopt(old, {}, { version: "3.5.36" }),
        expectHealthy: () => stack.expectHealthy(2),
    });
});
