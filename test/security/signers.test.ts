// The programs are those of docs/certificates.md.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createAuthority, createClientCertificate } from "../../etcd/pki/certificates";
import { meetSigner } from "../../etcd/pki/outside-ca";
import { isAccepted, keys, loginOf, put, watch } from "../support/clients/by-hand";
import { followAdvice } from "../support/advice";
import { Bed, is } from "../support/bed";
import { expectNoSecrets } from "../support/checks/secrets";
import { servedCertificate } from "../support/clients/client";
import { codeUnder, edited, useBlock } from "../support/docs";
import { openSslCa } from "../support/openssl";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { until } from "../support/system/waiting";
import { Stack, UP } from "../support/stack";
import { startVault } from "./vault";

const programUnder = (heading: string) => codeUnder("docs/certificates.md", heading, "ts")[0];
const failure = async (output: Promise<string>) => Promise.reject(new Error(await output));

const certificate = (name: string, commonName: string) => `{
    const { cert, key } = new etcd.ClientCertificate("${name}", { cluster, commonName: "${commonName}" });
    exports.${name} = { clientCert: cert, clientKey: key };
}`;

/** Whether the state, with its secrets shown, has the key of the CA in `caCert`. */
async function holdsKeyOf(stack: Stack, caCert: string) {
    const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
    const pems =
        stdout.replace(/\\+n/g, "\n").match(/-----BEGIN PRIVATE KEY-----[^-]+-----END PRIVATE KEY-----/g) ?? [];
    expect(pems.length).toBeGreaterThan(0);
    return pems.some((pem) => new X509Certificate(caCert).checkPrivateKey(createPrivateKey(pem)));
}

async function bedWithVault(context: Cleanup, names: string) {
    const [vault, bed] = await Promise.all([startVault(context), Bed.create(context, { tls: true })]);
    const ca = await meetSigner(
        { vault: { address: vault.address, token: vault.token, mount: "etcd", role: "cluster" } },
        [],
    );
    bed.identity.pki = { authorities: [await createAuthority("initial", ca)] };
    await bed.up(names);
    return { vault, bed };
}

describe.concurrent("an outside signer", () => {
    test("keeps the client CA's key in Vault, and stops only the steps that need it while it is down", async (context) => {
        const [stack, vault] = await Promise.all([Stack.create(context), startVault(context)]);
        const program = edited(programUnder("Vault"), "https://vault.example.com:8200", vault.address);
        const declare = (args: string, after: string) =>
            useBlock(
                stack,
                `${edited(program, "auth: true", `auth: true, backup: false, ${args}`)}
                new etcd.User("app", { cluster, roles: ["root"], password: "marker-app" }); ${certificate("nameless", "")} ${after}`,
            );
        stack.env.VAULT_TOKEN = "marker-wrong";
        await followAdvice("signer-unfit", {
            meet: () => failure(declare("size: 3", certificate("app", "app")).fails("preview")),
            advice: /Vault at http:.* did not sign: HTTP 403.*permission denied[^]*Fix that/,
            follow: () => ((stack.env.VAULT_TOKEN = vault.token), stack.ok(...UP, "--diff")),
            expectHealthy: async () => stack.expectLive(await stack.outputs()),
        });
        const first = await stack.outputs();
        await put(loginOf(first, "app"), "kept");
        expect(first.caCert.trim()).toBe(await vault.sh("vault read -field=certificate etcd/cert/ca"));
        expect(await isAccepted(loginOf(first, "nameless"))).toBe(false);
        expect(await holdsKeyOf(stack, first.caCert)).toBe(false);
        expect((await stack.start("stack", "export", "--show-secrets").ended).stdout).not.toContain(vault.token);

        vault.isDown = true;
        await stack.ok("preview", "--expect-no-changes");
        await stack.kill(first.members[0]);
        expect((await declare('size: 3, version: "3.7.4"', "").up()).version).toBe("3.7.4");
        expect(await isAccepted(loginOf(first, "app"))).toBe(false);
        await followAdvice("signer-down", {
            meet: () => failure(declare("size: 4", "").fails(...UP)),
            advice: /Vault at http:[^]*Bring the signer back, and run `pulumi up`/,
            async follow() {
                await stack.expectListed(first);
                vault.isDown = false;
                await stack.up();
            },
            expectHealthy: async () => expect(await keys(await stack.outputs())).toEqual(["kept"]),
        });

        vault.isDown = true;
        const watching = await watch(context, first, "key");
        const leak = edited(
            edited(program, "authorities:", 'reissueClientCert: "leak-1", authorities:'),
            "auth: true",
            "auth: true, backup: false, size: 4",
        );
        const kept = `new etcd.User("app", { cluster, roles: ["root"], password: "marker-app" }); ${certificate("nameless", "")}`;
        expect(await useBlock(stack, leak + kept).fails(...UP)).toMatch(/\[signer-down\].*The old one is revoked/);
        await until("its watch is closed", () => watching.isClosed);
        expect(await isAccepted(first)).toBe(false);
        vault.isDown = false;
        await stack.up();

        vault.isDown = true;
        expectNoSecrets(stack, vault.token, "marker-wrong", "marker-app");
        await stack.destroy();
    });

    test("leaves no learner behind if it goes down in a run or after a kill, and does not hold up a revocation", async (context) => {
        const { vault, bed } = await bedWithVault(context, "a");
        const leaked = await createClientCertificate(bed.identity.pki!.authorities[0].clientCa, "app", 3600_000);
        bed.after = (call) => is("park", "c")(call) && (vault.isDown = true);
        await expect(bed.up("a b c")).rejects.toThrow("[signer-down]");
        expect((await bed.members("a")).map(({ name }) => name)).toEqual(["a", "b"]);

        vault.isDown = false;
        bed.before = (call) => (is("writeTicket", "c")(call) ? Promise.reject(new Error("not yet")) : undefined);
        await bed.upUntil("a b c", () => bed.calls.some(is("writeTicket", "c")));
        [bed.before, vault.isDown] = [() => {}, true];
        expect(await bed.members("a")).toHaveLength(3);
        const revoke = [new X509Certificate(leaked.cert).serialNumber.toLowerCase()];
        await expect(bed.up("a b c", { revoke })).rejects.toThrow("[signer-down]");
        expect((await bed.members("a")).map(({ name }) => name)).toEqual(["a", "b"]);
        expect(
            await isAccepted({
                ...bed.credentials,
                clientCert: leaked.cert,
                clientKey: leaked.key,
                clientUrls: bed.urls("a"),
            }),
        ).toBe(false);

        vault.isDown = false;
        await bed.up("a b c");
        await bed.expectHealthy("a b c");
    });

    test("is not needed to heal while a renewal waits, or to bring one member back by a recovery", async (context) => {
        const { vault, bed } = await bedWithVault(context, "a b c");
        await bed.put("kept");
        vault.isDown = true;
        await bed.kill("b");
        const leaves = { lifetimeMs: 86_400_000, serverNames: [] };
        await expect(bed.up("a b c", { leaves })).rejects.toThrow("[signer-down]");
        await bed.expectHealthy("a b c");

        await Promise.all([bed.wipe("b"), bed.wipe("c")]);
        await expect(bed.up("a b c", { recover: "1", timeouts: { start: "10s" } })).rejects.toThrow("[signer-down]");
        await bed.expectHealthy("a", ["kept"]);
        vault.isDown = false;
        await bed.up("a b c", { recover: "1", leaves });
        await bed.expectHealthy("a b c", ["kept"]);
    });

    test("that gives short lives has the package's own certificate renewed, even after it has expired", async (context) => {
        const [stack, vault] = await Promise.all([Stack.create(context), startVault(context)]);
        const limit = (life: string) =>
            vault.sh(`vault patch etcd/roles/cluster max_ttl=${life} not_before_duration=1s`);
        await limit("60s");
        stack.env.VAULT_TOKEN = vault.token;
        const program = edited(programUnder("Vault"), "https://vault.example.com:8200", vault.address);
        await useBlock(stack, edited(program, "auth: true", "auth: true, size: 1, backup: false")).ok(...UP);
        const end = Date.parse(new X509Certificate((await stack.outputs()).clientCert).validTo);
        await until("every certificate has expired", () => Date.now() > end + 1000, 120_000);
        await limit("1h");
        await stack.ok("up", "--yes");
        await stack.expectLive(await stack.outputs());
        await stack.ok("preview", "--expect-no-changes");
        await stack.destroy();
    });

    test("can be a command, to which a live cluster rotates", async (context) => {
        const stack = await Stack.create(context);
        const ca = openSslCa(stack.folder, "ca", { days: 365 });
        await stack.ok("config", "set-all", `--plaintext=caCert=${ca.cert}`);
        const own = '{ name: "corp", command, cert }';
        const up = (list: string) =>
            useBlock(
                stack,
                edited(
                    edited(programUnder("A command"), own, list),
                    "auth: true",
                    "auth: true, size: 1, backup: false",
                ),
            ).up();
        const first = await up('"initial"');
        expect(await holdsKeyOf(stack, first.caCert)).toBe(true);
        for (const list of [`"initial", ${own}`, `${own}, "initial"`]) await up(list);
        const last = await up(own);
        expect([last.caCert, await holdsKeyOf(stack, last.caCert)]).toEqual([ca.cert, false]);
        expect((await servedCertificate(last.clientUrls[0], last)).issuer).toContain("CN=ca");

        rmSync(join(stack.folder, "ca.key"));
        await stack.ok("preview", "--expect-no-changes");
        await stack.destroy();
    });

    test.for([
        ["", /lacks the name member\./],
        ["-copy_extensions copy -subj /CN=root", /has the common name "root", where the request has "trial"/],
        ["-copy_extensions copy -noout", /has returned no PEM certificate/],
        ["-no-such-flag", /did not sign: exit code 1: .*no-such-flag/],
        ["-copy_extensions copy", /whose certificate is missing. Pass it as the authority's `cert`/],
    ] as const)("is refused, with the reason, if it is openssl with %j", async ([flags, reason], context) => {
        const folder = scratchFolder(context);
        openSslCa(folder, "ca");
        const command = ["openssl", "x509", "-req", "-CA", join(folder, "ca.crt"), "-CAkey", join(folder, "ca.key")];
        await expect(meetSigner({ command: [...command, ...flags.split(" ").filter(Boolean)] }, [])).rejects.toThrow(
            reason,
        );
    });
});
