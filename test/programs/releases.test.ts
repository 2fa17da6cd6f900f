import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer, type ServerOptions } from "node:https";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterEach, describe, expect, test, vi, type TestContext } from "vitest";
import { createCa, createLeaf } from "../../etcd/pki/x509";
import { etcdProgram } from "../../etcd/releases/programs";
import { RESOLVE_TO_LOOPBACK, resolveToLoopback, setProxyVariables, startProxy } from "../support/clients/network";
import { listen } from "../support/clients/listen";
import { zipOf } from "../support/backups/packing";
import { scratchFolder } from "../support/system/scratch";

const LINUX = { os: "linux", arch: "amd64" } as const;
const ARCHIVE = "etcd-v3.6.1-linux-amd64.tar.gz";
const PROGRAM = "the program";

afterEach(() => void vi.unstubAllEnvs());

function mirrorOf(context: TestContext, line = (sum: string, file: string) => `${sum}  ${file}\n`) {
    const folder = scratchFolder(context);
    const release = join(folder, "v3.6.1");
    for (const name of [release, join(folder, "etcd-v3.6.1-linux-amd64")]) mkdirSync(name);
    writeFileSync(join(folder, "etcd-v3.6.1-linux-amd64/etcd"), PROGRAM);
    execFileSync("tar", ["-czf", join(release, ARCHIVE), "-C", folder, "etcd-v3.6.1-linux-amd64"]);
    writeFileSync(join(release, "etcd-v3.6.1-darwin-arm64.zip"), zipOf({ "etcd-v3.6.1-darwin-arm64/etcd": PROGRAM }));
    const sum = (file: string) =>
        createHash("sha256")
            .update(readFileSync(join(release, file)))
            .digest("hex");
    writeFileSync(
        join(release, "SHA256SUMS"),
        readdirSync(release)
            .map((file) => line(sum(file), file))
            .join(""),
    );
    vi.stubEnv("PULUMI_ETCD_CACHE", join(folder, "cache"));
    return { folder, release, cache: join(folder, "cache") };
}

/** Redirects each request once, as GitHub does, by default to the same server. */
async function serve(
    context: TestContext,
    folder: string,
    { onward = "", tls = undefined as ServerOptions | undefined } = {},
) {
    const requests: string[] = [];
    const logins: unknown[] = [];
    const answer: RequestListener = ({ url, headers }, response) => {
        if (!url!.startsWith("/files/"))
            return void (
                requests.push(`${url} ${headers.authorization}`),
                response.writeHead(302, { location: `${onward}/files${url}` }).end()
            );
        logins.push(headers.authorization);
        const file = join(folder, url!.slice("/files/".length));
        response.writeHead(existsSync(file) ? 200 : 404).end(existsSync(file) ? readFileSync(file) : "");
    };
    const port = await listen(context, tls ? createSecureServer(tls, answer) : createServer(answer));
    return { requests, logins, port, address: `127.0.0.1:${port}` };
}

describe("a release", () => {
    test("is downloaded once, however many nodes ask", async (context) => {
        const { requests, address } = await serve(context, mirrorOf(context).folder);
        vi.stubEnv("PULUMI_ETCD_MIRROR", `http://me:p%40ss@${address}/`);
        const downloads = new Map<string, Promise<void>>();
        const [program] = await Promise.all(
            [1, 2, 3].map(() => etcdProgram("3.6.1", LINUX, undefined, "etcd", downloads)),
        );
        expect(await etcdProgram("3.6.1", LINUX)).toBe(program);
        expect(readFileSync(program, "utf8")).toBe(PROGRAM);
        expect(statSync(program).mode & 0o111).toBe(0o111);
        expect(requests).toEqual(["SHA256SUMS", ARCHIVE].map((file) => `/v3.6.1/${file} Basic ${btoa("me:p@ss")}`));
    });

    test.for([
        ["", "", 4],
        ["http://", "", 4],
        ["", "mirror.test", 2],
        ["", "test", 0],
    ] as const)(
        "comes, with no warning, through HTTPS_PROXY=%shost:port unless NO_PROXY=%s covers it",
        async ([scheme, NO_PROXY, tunnels], context) => {
            const { folder, cache } = mirrorOf(context);
            const ca = await createCa("mirror");
            const hosts = ["mirror.test", "files.test"];
            const tls = await createLeaf(ca, { name: "mirror", usages: ["serverAuth"], hosts, lifetimeMs: 3600_000 });
            writeFileSync(join(folder, "ca.crt"), ca.cert);
            const files = await serve(context, folder, { tls });
            const { port } = await serve(context, folder, { tls, onward: `https://files.test:${files.port}` });
            const proxy = await startProxy(context);

            const code = `${RESOLVE_TO_LOOPBACK} require("./dist/etcd/releases/programs")
                .etcdProgram("3.6.1", ${JSON.stringify(LINUX)}, "https://me:secret@mirror.test:${port}").then(console.log)`;
            const trust = { PULUMI_ETCD_CACHE: cache, NODE_EXTRA_CA_CERTS: join(folder, "ca.crt") };
            const env = { ...trust, HTTPS_PROXY: scheme + proxy.address, NO_PROXY };
            const { stdout, stderr } = await promisify(execFile)(process.execPath, ["-e", code], { env });
            expect([readFileSync(stdout.trim(), "utf8"), stderr]).toEqual([PROGRAM, ""]);
            expect(proxy.asked).toHaveLength(tunnels);
            expect(files.logins).toEqual([undefined, undefined]);
        },
    );

    test("that a proxy refuses is missed with the proxy's name, and without its password", async (context) => {
        const { port } = await serve(context, mirrorOf(context).folder);
        const refusing = createServer().on("connect", (_request, client) => client.end("HTTP/1.1 407 No\r\n\r\n"));
        const proxy = `127.0.0.1:${await listen(context, refusing)}`;
        resolveToLoopback(context);
        setProxyVariables(context, { HTTPS_PROXY: `me:secret@${proxy}` });
        await expect(etcdProgram("3.6.1", LINUX, `https://mirror.test:${port}`)).rejects.toThrow(
            `https://mirror.test:${port} through the proxy http://${proxy} answered HTTP 407`,
        );
    });

    test("for macOS comes out of a zip", async (context) => {
        const program = await etcdProgram("3.6.1", { os: "darwin", arch: "arm64" }, mirrorOf(context).folder);
        expect(readFileSync(program, "utf8")).toBe(PROGRAM);
    });

    test("is found in a SHA256SUMS from any tool", async (context) => {
        const { folder } = mirrorOf(context, (sum, file) => `\uFEFF${sum.toUpperCase()} *./${file}\r\n`);
        expect(readFileSync(await etcdProgram("3.6.1", LINUX, `file://${folder}`), "utf8")).toBe(PROGRAM);
    });

    test("that does not match its checksum is refused, and nothing is cached", async (context) => {
        const { folder, release, cache } = mirrorOf(context);
        writeFileSync(join(release, ARCHIVE), readFileSync(join(release, ARCHIVE)).subarray(0, 50));
        await expect(etcdProgram("3.6.1", LINUX, folder)).rejects.toThrow("but SHA256SUMS says");
        expect(readdirSync(cache)).toEqual([]);
    });

    test("that is missing is named, without the mirror's password", async (context) => {
        const { address } = await serve(context, mirrorOf(context).folder);
        await expect(etcdProgram("3.6.2", LINUX, `http://me:secret@${address}`)).rejects.toThrow(
            `Cannot get etcd 3.6.2 for linux/amd64 from http://${address}: for v3.6.2/SHA256SUMS, http://${address} answered HTTP 404. Check \`version\``,
        );
    });

    test.for(["me:secret/secret", "me:secret?secret", "me:secret#secret", "HOST/secret", "me:secret@HOST/secret"])(
        "is missed without a word of the login %s, which breaks the mirror's URL",
        async (login, context) => {
            const { address } = await serve(context, mirrorOf(context).folder);
            const message = await etcdProgram(
                "3.6.1",
                LINUX,
                `http://${login.replace("HOST", address)}@${address}`,
            ).catch(String);
            expect(message).not.toMatch(/secret/);
            expect(message).toContain("Percent-encode");
        },
    );

    test("is taken by tools/install where it can be reached, and checked there too", async (context) => {
        const { folder, release } = mirrorOf(context);
        const install = (tools: string) => {
            const env = {
                ...process.env,
                PULUMI_ETCD_TOOLS: join(folder, tools),
                PULUMI_ETCD_TOOLS_FROM: "",
                ETCD_RELEASES_URL: `file://${folder}`,
            };
            // The script asks uname which release to take.
            writeFileSync(join(folder, "uname"), '#!/bin/sh\n[ "$1" = -s ] && echo Linux || echo x86_64\n', {
                mode: 0o755,
            });
            execFileSync("tools/install", ["etcd", "3.6.1"], {
                env: { ...env, PATH: `${folder}:${process.env.PATH}` },
                stdio: "pipe",
            });
        };
        install("good");
        expect(readFileSync(join(folder, "good/etcd-3.6.1/etcd"), "utf8")).toBe(PROGRAM);
        writeFileSync(join(release, ARCHIVE), "damaged");
        expect(() => install("bad")).toThrow("does not match SHA256SUMS");
    });
});
