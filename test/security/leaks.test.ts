import { X509Certificate } from "node:crypto";
import { get } from "node:https";
import { describe, expect, test } from "vitest";
import { createClientCertificate } from "../../etcd/pki/certificates";
import { ask, isAccepted, loginOf, save, watch, type Login } from "../support/clients/by-hand";
import { Bed } from "../support/bed";
import { codeUnder, edited, useBlock } from "../support/docs";
import { openssl, openSslCa } from "../support/openssl";
import { freePorts } from "../support/ports";
import { until } from "../support/system/waiting";
import { Stack, UP } from "../support/stack";

const acceptedAt = (login: Login) =>
    Promise.all(login.clientUrls.map((url) => isAccepted({ ...login, clientUrls: [url] })));
const serialNumberOf = (cert: string) => new X509Certificate(cert).serialNumber;

const OTHERS = `
    for (const name of ["shop", "other"]) new etcd.User(name, { cluster, roles: ["root"] });
    for (const [name, commonName] of [["other", "other"], ["lost", "other"]].slice(0, process.env.FORGET ? 1 : 2)) {
        const made = new etcd.ClientCertificate(name, { cluster, commonName }, { retainOnDelete: name === "lost" });
        exports[name] = { clientCert: made.cert, clientKey: made.key };
    }
    exports.shop = { clientCert: cert, clientKey: key };`;

describe.concurrent("a leaked key", () => {
    test("is made useless by the runbook, on every member and after a restore, and no other is", async (context) => {
        const stack = await Stack.create(context);
        const [runbook] = codeUnder("docs/security.md", "When a key leaks", "ts");
        const edits = {
            shop: ', reissue: "leak-1"',
            client: 'reissueClientCert: "leak-1",',
            lost: 'revoke: ["5D:0A:77:1C"],',
        };
        const up = async (made: string[], serialNumber = "", more = "") => {
            let program = edited(runbook, "auth: true,", `auth: true, backup: false, ${more}`);
            for (const [name, edit] of Object.entries(edits))
                if (!made.includes(name)) program = edited(program, edit, "");
            return useBlock(stack, program.replace("5D:0A:77:1C", serialNumber) + OTHERS).up();
        };
        const first = await up([]);
        stack.env.FORGET = "true";
        await up([]);
        await save(stack, first, "before.db");
        const logins = { shop: loginOf(first, "shop"), client: first, lost: loginOf(first, "lost") };
        const serialNumber = serialNumberOf(logins.lost.clientCert!).replace(/..\B/g, "$&:");
        const other = loginOf(first, "other");
        const witness = stack.witness(other as typeof first);

        const made: string[] = [];
        for (const [name, leaked] of Object.entries(logins)) {
            const watching = await Promise.all(
                leaked.clientUrls.map((url) => watch(context, { ...leaked, clientUrls: [url] }, "key")),
            );
            made.push(name);
            const outputs = await up(made, serialNumber);
            await until("its watches are closed", () => watching.every(({ isClosed }) => isClosed));
            for (const [each, login] of Object.entries(logins))
                expect(await acceptedAt(login), `${each} after ${name}`).toEqual(Array(3).fill(!made.includes(each)));
            expect(await isAccepted(loginOf(outputs, "shop"))).toBe(true);
        }
        await witness.verify(first.clientUrls);
        await stack.ok("preview", "--expect-no-changes");

        await up(["shop", "client"], "", 'restore: { from: "before.db" },');
        for (const login of Object.values(logins)) expect(await acceptedAt(login)).toEqual([false, false, false]);
        expect(await acceptedAt(other)).toEqual([true, true, true]);
        await stack.destroy();
    });

    test("that a user's own CA has signed is refused by a proxy too, and the package's own cannot be listed", async (context) => {
        const stack = await Stack.create(context);
        const ca = openSslCa(stack.folder, "corp");
        // The first bit of this serial number is set, so DER puts a zero byte before it.
        const { cert, key } = openSslCa(stack.folder, "theirs", {
            issuer: "corp",
            isCa: false,
            flags: ["-set_serial", "0xf00dcafe"],
        });
        const declare = (revoke: string[]) =>
            stack.declare(
                `size: 1, backup: false, auth: false, certificates: ${JSON.stringify({ authorities: [{ name: "corp", ...ca }], revoke })}`,
                {
                    after: 'module.exports.proxy = { clientUrls: new etcd.Proxy("front", { cluster, size: 1 }).clientUrls };',
                },
            );
        await declare([]).ok(...UP);
        const outputs = await stack.outputs();
        const urls = [...outputs.clientUrls, ...loginOf(outputs, "proxy").clientUrls];
        const theirs = { ...outputs, clientUrls: urls, clientCert: cert, clientKey: key };
        expect(await acceptedAt(theirs)).toEqual([true, true]);

        const printed = String(openssl(stack.folder, "x509 -noout -serial -in theirs.crt"));
        await declare([printed]).ok(...UP);
        expect(await acceptedAt(theirs)).toEqual([false, false]);
        expect(await acceptedAt({ ...outputs, clientUrls: urls })).toEqual([true, true]);
        await stack.ok("preview", "--expect-no-changes");

        const { stdout } = await stack.start("stack", "export", "--show-secrets").ended;
        const own = /"admin\W+cert\W+?(-----BEGIN[^]*?END CERTIFICATE-----)/.exec(stdout)![1].replace(/\\+n/g, "\n");
        expect(await declare([serialNumberOf(own)]).fails("preview")).toContain(
            "which is the package's own certificate",
        );
        await ask(outputs, (etcd) => etcd.get("key").string());
        await declare([]).destroy();
    });

    test.for(["3.5.36", "3.6.17", "3.7.4"])(
        "is refused by %s on the gRPC port and on a separate HTTP port",
        async (version, context) => {
            const bed = await Bed.create(context, { tls: true, version });
            const [port] = await freePorts(1);
            bed.driverChanges = (name) => {
                const { layout } = bed.driver(name);
                return { layout: { ...layout, listen: { ...layout.listen, http: `127.0.0.1:${port}` } } };
            };
            const { cert, key } = await createClientCertificate(
                bed.identity.pki!.authorities[0].clientCa,
                "",
                3600_000,
            );
            const overHttp = () =>
                new Promise((resolve) => {
                    const options = { ca: bed.credentials.caCert, cert, key, agent: false };
                    get(`https://127.0.0.1:${port}/version`, options, (response) =>
                        resolve(response.resume().statusCode === 200),
                    ).on("error", () => resolve(false));
                });
            const answers = async () => [
                await isAccepted({ ...bed.credentials, clientCert: cert, clientKey: key, clientUrls: bed.urls("a") }),
                await overHttp(),
            ];
            await bed.up("a");
            expect(await answers()).toEqual([true, true]);
            await bed.up("a", { revoke: [serialNumberOf(cert).toLowerCase()] });
            expect(await answers()).toEqual([false, false]);
            await bed.expectHealthy("a");
        },
    );
});
