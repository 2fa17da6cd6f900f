import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { chmod, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { extractFile } from "./archive";
import { Diagnosis } from "../../base/diagnosis";
import { hasCode, messageOf } from "../../base/errors";
import { withoutCredentials } from "../../base/shown";

const OFFICIAL_RELEASES = "https://github.com/etcd-io/etcd/releases/download";

export interface Target {
    os: "linux" | "darwin";
    /** As Go spells it: amd64, arm64, ppc64le, s390x. */
    arch: string;
}

export type Tool = "etcd" | "etcdctl" | "etcdutl";

/**
 * The path of a program of that release. If it is not cached, it is downloaded and checked against SHA256SUMS.
 * Callers that pass the same `downloads` share one download.
 */
export async function etcdProgram(
    version: string,
    target: Target,
    mirror?: string,
    tool: Tool = "etcd",
    downloads = new Map<string, Promise<void>>(),
): Promise<string> {
    const name = `etcd-v${version}-${target.os}-${target.arch}`;
    const folder = join(cacheFolder(), name);
    const program = join(folder, tool);
    if (existsSync(program)) return program;

    const source = mirror ?? (process.env.PULUMI_ETCD_MIRROR || OFFICIAL_RELEASES);
    const download =
        downloads.get(program) ??
        install(source, version, name, target.os === "linux" ? "tar.gz" : "zip", tool).finally(() =>
            downloads.delete(program),
        );
    downloads.set(program, download);
    await download.catch((error: unknown) => {
        throw new Diagnosis(
            "download-failed",
            `Cannot get etcd ${version} for ${target.os}/${target.arch} from ${withoutCredentials(source)}: ` +
                `${causeOf(error, source)}. Check \`version\`, and HTTPS_PROXY if this machine needs a proxy. Or set \`mirror\` or ` +
                `PULUMI_ETCD_MIRROR to a URL or folder that holds v${version}/SHA256SUMS and the archive beside it.`,
        );
    });
    return program;
}

export function cacheFolder(): string {
    const { PULUMI_ETCD_CACHE, XDG_CACHE_HOME } = process.env;
    return PULUMI_ETCD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "pulumi-etcd-cluster", "releases");
}

async function install(source: string, version: string, name: string, extension: string, tool: Tool): Promise<void> {
    const file = `${name}.${extension}`;
    const expected = checksumOf(file, await text(await open(source, `v${version}/SHA256SUMS`)));

    await mkdir(cacheFolder(), { recursive: true });
    const work = await mkdtemp(join(cacheFolder(), ".download-"));
    try {
        const hash = createHash("sha256");
        const archive = (await open(source, `v${version}/${file}`)).on("data", (chunk: Buffer) => hash.update(chunk));
        await pipeline(archive, createWriteStream(join(work, file)));
        const actual = hash.digest("hex");
        if (actual !== expected) throw new Error(`${file} has the SHA-256 ${actual}, but SHA256SUMS says ${expected}`);

        await extractFile(join(work, file), `${name}/${tool}`, join(work, tool));
        await chmod(join(work, tool), 0o755);
        await mkdir(join(cacheFolder(), name), { recursive: true });
        await rename(join(work, tool), join(cacheFolder(), name, tool));
    } finally {
        await rm(work, { recursive: true, force: true });
    }
}

function checksumOf(file: string, sums: string): string {
    for (const line of sums.split(/[\r\n]+/)) {
        const [, sum, listed] = /^([0-9a-f]{64})\s+\*?(?:\.\/)?(.+)$/i.exec(line.trim()) ?? [];
        if (sum && listed === file) return sum.toLowerCase();
    }
    throw new Error(`SHA256SUMS does not list ${file}`);
}

async function open(source: string, path: string): Promise<Readable> {
    if (!/^https?:\/\//i.test(source)) {
        const file = join(source.startsWith("file:") ? fileURLToPath(source) : source, path);
        const stream = createReadStream(file);
        await once(stream, "ready").catch((error: unknown) => {
            throw hasCode(error, "ENOENT") ? new Error(`there is no ${path}`) : error;
        });
        return stream;
    }
    const url = new URL(source);
    url.pathname = `${url.pathname.replace(/\/+$/, "")}/${path}`;
    const { download } = await import("../../base/http/download.js");
    return download(url).catch((error: unknown) => Promise.reject(new Error(`for ${path}, ${messageOf(error)}`)));
}

/** If a login makes the URL malformed, it is parsed as a host, port or path, and the error could then reveal it. */
function causeOf(error: unknown, source: string): string {
    const mayHaveLogin = source.includes("@") && !withoutCredentials(source).includes("@");
    return mayHaveLogin && !/^https?:\/\/[^/?#\\]*@[^@]*$/i.test(source)
        ? "it is not a well-formed http or https URL. Percent-encode each /, ?, # and @ in its login and its path"
        : messageOf(error);
}

export function thisMachine(): Target {
    if (process.platform !== "linux" && process.platform !== "darwin") {
        throw new Error(`local() and restores need Linux or macOS, and this is ${process.platform}. Use WSL.`);
    }
    const goNames: Partial<Record<string, string>> = { x64: "amd64", ppc64: "ppc64le" };
    return { os: process.platform, arch: goNames[process.arch] ?? process.arch };
}
