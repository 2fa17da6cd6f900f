import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { afterEach, describe, expect, test, vi, type TestContext } from "vitest";
import { etcdProgram } from "../../etcd/releases/programs";
import { scratchFolder } from "../support/scratch";

const LINUX = { os: "linux", arch: "amd64" } as const;
const ARCHIVE = "etcd-v3.6.1-linux-amd64.tar.gz";
const PROGRAM = "the program";

afterEach(() => void vi.unstubAllEnvs());

/** One stored file. */
function zipOf(name: string, content: string) {
    const words = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
    const longs = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
    const entry = [words(20, 0, 0, 0, 0), longs(crc32(content), content.length, content.length), words(name.length, 0)];
    const file = Buffer.concat([longs(0x04034b50), ...entry, Buffer.from(name + content)]);
    const index = Buffer.concat([
        longs(0x02014b50),
        words(20),
        ...entry,
        words(0, 0, 0),
        longs(0, 0),
        Buffer.from(name),
    ]);
    return Buffer.concat([
        file,
        index,
        longs(0x06054b50),
        words(0, 0, 1, 1),
        longs(index.length, file.length),
        words(0),
    ]);
}

function mirrorOf(context: TestContext, line = (sum: string, file: string) => `${sum}  ${file}\n`) {
    const folder = scratchFolder(context);
    const release = join(folder, "v3.6.1");
    for (const name of [release, join(folder, "etcd-v3.6.1-linux-amd64")]) mkdirSync(name);
    writeFileSync(join(folder, "etcd-v3.6.1-linux-amd64/etcd"), PROGRAM);
    execFileSync("tar", ["-czf", join(release, ARCHIVE), "-C", folder, "etcd-v3.6.1-linux-amd64"]);
    writeFileSync(join(release, "etcd-v3.6.1-darwin-arm64.zip"), zipOf("etcd-v3.6.1-darwin-arm64/etcd", PROGRAM));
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

/** Redirects each request once, as GitHub does. */
async function serve(context: TestContext, folder: string) {
    const requests: string[] = [];
    const server = createServer(({ url, headers }, response) => {
        if (!url!.startsWith("/files/"))
            return void (
                requests.push(`${url} ${headers.authorization}`),
                response.writeHead(302, { location: `/files${url}` }).end()
            );
        const file = join(folder, url!.slice("/files/".length));
        response.writeHead(existsSync(file) ? 200 : 404).end(existsSync(file) ? readFileSync(file) : "");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void server.close());
    vi.stubEnv("no_proxy", "*");
    return { requests, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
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
            `Cannot get etcd 3.6.2 for linux/amd64 from http://${address}: v3.6.2/SHA256SUMS answered HTTP 404. Check \`version\``,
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
