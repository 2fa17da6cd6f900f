import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { OneMember } from "../advice/adoption/program";
import { EngineRun } from "../hooks/harness";
import { ask, isAccepted, keys } from "../support/clients/by-hand";
import { expectNoSecrets } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { codeUnder, useBlock } from "../support/docs";
import { handMadeCluster, type HandMade } from "../support/hand-made";
import { openSslCa } from "../support/openssl";
import { startSshd } from "../support/platforms/sshd";
import { scratchFolder } from "../support/system/scratch";
import { Stack, UP } from "../support/stack";

const AS_ROOT = { user: "root", clientPassword: "marker-root" };

function turnAuthOn({ endpoints, login }: HandMade) {
    return withClient(endpoints[0], login, async ({ auth }) => {
        await auth.userAdd({ name: "root", password: "marker-root" });
        await auth.userGrantRole({ user: "root", role: "root" });
        await auth.authEnable();
    });
}

describe.concurrent("a cluster that something else built", () => {
    test("is adopted by password over SSH, and a destroy leaves it with its own users alone", async (context) => {
        const noClientCertificates = { "trusted-ca-file": undefined, "client-cert-auth": undefined };
        const [stack, old, ssh] = await Promise.all([
            Stack.create(context),
            handMadeCluster(context, "3.5.36", noClientCertificates),
            startSshd(context),
        ]);
        await turnAuthOn(old);
        const theirs = { caCert: old.ca.cert, ...AS_ROOT, clientUrls: old.endpoints };
        const declare = (route: object) => {
            const adopt = {
                endpoints: old.endpoints.slice(0, 1),
                clusterId: old.clusterId,
                ca: old.ca,
                password: "marker-root",
                through: { ssh: route },
            };
            return stack.declare(`size: 1, auth: true, login: "password", adopt: ${JSON.stringify(adopt)}`, {
                after: "module.exports.clientPassword = cluster.clientPassword;",
            });
        };
        // The members are on this machine too, so only these refusals show that the route is taken.
        stack.env.HOME = stack.folder;
        stack.env.XDG_CACHE_HOME ??= join(process.env.HOME!, ".cache");
        expect(await declare({ ...ssh, hostKey: undefined }).fails("preview")).toContain(
            "known_hosts has no key for [127.0.0.1]",
        );
        mkdirSync(join(stack.folder, ".ssh"));
        const entry = `[127.0.0.1]:${ssh.port} ${ssh.hostKey}`;
        stack.write(".ssh/known_hosts", `${entry}\n@revoked ${entry}\n`);
        expect(await declare({ ...ssh, hostKey: undefined }).fails("preview")).toContain("as revoked");
        stack.write(".ssh/known_hosts", "");
        expect(await declare({ ...ssh, user: "nobody-here" }).fails("preview")).toMatch(
            /adopt-no-endpoint[^]*nobody-here@127/,
        );

        await declare({ ...ssh, address: undefined }).ok(...UP, "--diff");
        const outputs = await stack.outputs();
        expect(outputs.members).toHaveLength(4);
        expect([await keys(outputs), await isAccepted({ ...theirs, clientUrls: outputs.clientUrls })]).toEqual([
            ["theirs"],
            true,
        ]);
        await stack.ok("preview", "--expect-no-changes");
        expectNoSecrets(stack, "marker-root");

        await stack.destroy();
        expect((await ask(theirs, ({ auth }) => auth.userList())).users).toEqual(["root"]);
        expect((await ask(theirs, ({ cluster }) => cluster.memberList({}))).members).toHaveLength(3);
    });

    test("has auth off again after a destroy, if only the package's users could log in", async (context) => {
        const old = await handMadeCluster(context, "3.6.17", {}, { size: 1, tls: false });
        const [stack, program] = [new OneMember(context, false), { options: { login: "password", auth: true } }];
        const theirs = { clientUrls: old.endpoints };
        await ask(theirs, ({ auth }) => auth.userAdd({ name: "client", password: "theirs" }));
        await expect(stack.adopt(old, {}, program)).rejects.toThrow("[other-client-user]");
        await ask(theirs, ({ auth }) => auth.userDelete({ name: "client" }));

        await stack.adopt(old, {}, program);
        expect(await isAccepted(theirs)).toBe(false);
        await new EngineRun().delete(stack.membership);
        expect(await isAccepted(theirs)).toBe(true);
    });

    test("keeps auth on after a destroy, although root's password has changed since", async (context) => {
        const old = await handMadeCluster(context, "3.6.17", {}, { size: 1, tls: false });
        await turnAuthOn(old);
        const stack = new OneMember(context, false);
        await stack.adopt(old, { password: "marker-root" }, { options: { login: "password", auth: true } });
        const theirs = { clientUrls: old.endpoints, ...AS_ROOT };
        await ask(theirs, ({ auth }) => auth.userChangePassword({ name: "root", password: "another" }));
        await new EngineRun().delete(stack.membership);
        expect(await isAccepted({ clientUrls: old.endpoints })).toBe(false);
        expect((await ask({ ...theirs, clientPassword: "another" }, ({ auth }) => auth.userList())).users).toEqual([
            "root",
        ]);
    });

    test.for([
        ["jwt", 3],
        ["simple", 2],
    ] as const)(
        "gets members with %s tokens like its own, with no password to tell",
        async ([kind, parts], context) => {
            const key = join(scratchFolder(context), "key");
            writeFileSync(key, "a shared key");
            const token = kind === "jwt" ? `jwt,sign-method=HS256,priv-key=${key}` : kind;
            const old = await handMadeCluster(context, "3.5.16", { "auth-token": token }, { size: 1 });
            await turnAuthOn(old);
            const stack = new OneMember(context);
            await stack.adopt(old);
            const reply = await withClient(stack.outputs.slots[0].node.clientUrl, old.login, ({ auth }) =>
                auth.authenticate({ name: "root", password: "marker-root" }),
            );
            expect(reply.token.split(".")).toHaveLength(parts);
        },
    );

    test("keeps the clients of its further CAs, or warns that they will be cut off", async (context) => {
        const folder = scratchFolder(context);
        const [ca, further] = [openSslCa(folder, "etcd-ca"), openSslCa(folder, "partners")];
        const { cert, key } = openSslCa(folder, "partner", { issuer: "partners", isCa: false });
        const bundle = join(folder, "bundle.crt");
        writeFileSync(bundle, ca.cert + further.cert);
        const old = await handMadeCluster(context, "3.6.17", { "trusted-ca-file": bundle }, { size: 1, ca });
        const stack = new OneMember(context);
        const isPartnerAccepted = () =>
            isAccepted(
                {
                    caCert: ca.cert,
                    clientCert: cert,
                    clientKey: key,
                    clientUrls: [stack.outputs.slots[0].node.clientUrl],
                },
                "/probe",
            );

        expect((await stack.adopt(old)).lines.join()).toMatch(
            /also accept clients of "[^"]*CN=partners". Those clients will be cut off/,
        );
        expect(await isPartnerAccepted()).toBe(false);
        await stack.adopt(old, { otherCas: ca.cert + further.cert, retire: true });
        expect(await isPartnerAccepted()).toBe(true);
        await stack.up({ size: 1 });
        expect(await isPartnerAccepted()).toBe(true);

        const second = await handMadeCluster(context, "3.6.17", { "trusted-ca-file": bundle }, { size: 1, ca });
        expect((await new OneMember(context).adopt(second, { otherCas: further.cert })).lines.join()).not.toContain(
            "cut off",
        );
    });

    test("keeps its peers limited to one name, through a rotation of its CA", async (context) => {
        const old = await handMadeCluster(context, "3.5.16", { "peer-cert-allowed-cn": "theirs" }, { size: 1 });
        const stack = await Stack.create(context);
        stack.defaults = "size: 2, backup: false";
        const adopt = {
            endpoints: old.endpoints,
            clusterId: old.clusterId,
            ca: old.ca,
            peerName: "theirs",
            retire: true,
        };
        const first = await stack.declare(`adopt: ${JSON.stringify(adopt)}`).up();
        const asPeer = (name: string) => {
            stack.write("ca.crt", old.ca.cert);
            stack.write("ca.key", old.ca.key);
            openSslCa(stack.folder, name, { issuer: "ca", isCa: false });
            const flags = [
                "-sS",
                "--http1.1",
                "--noproxy",
                "*",
                "--cacert",
                "ca.crt",
                "--cert",
                `${name}.crt`,
                "--key",
                `${name}.key`,
            ];
            return String(
                execFileSync("curl", [...flags, `${first.members[0].peerUrl}/version`], {
                    cwd: stack.folder,
                    stdio: "pipe",
                }),
            );
        };
        expect(asPeer("theirs")).toContain("etcdserver");
        expect(() => asPeer("a-client")).toThrow(/bad certificate/);

        for (const authorities of [["initial", "new"], ["new", "initial"], ["new"]])
            await stack.declare(`certificates: ${JSON.stringify({ authorities })}`).up();
        expect(await keys(await stack.outputs())).toEqual(["theirs"]);
        await stack.destroy();
    });

    test("moves from plain HTTP to TLS by the runbook, with its passwords", async (context) => {
        const [stack, old] = await Promise.all([
            Stack.create(context),
            handMadeCluster(context, "3.5.36", {}, { size: 1, tls: false }),
        ]);
        await turnAuthOn(old);
        const [save, program] = ["sh", "ts"].map(
            (language) => codeUnder("docs/adoption.md", "Move from plain HTTP to TLS", language)[0],
        );
        const env = { ...process.env, ROOT_PASSWORD: "marker-root", OLD_URL: old.endpoints[0] };
        execFileSync("sh", ["-ec", save], { cwd: stack.folder, env, stdio: "pipe" });

        const outputs = await useBlock(stack, program).up();
        expect(outputs.clientUrls[0]).toMatch(/^https:/);
        expect(await keys({ ...outputs, ...AS_ROOT })).toEqual(["theirs"]);
        expect(await isAccepted({ ...outputs, clientPassword: undefined })).toBe(false);
        await stack.destroy();
    });
});
