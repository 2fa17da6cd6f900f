// Downloads a program into the package's cache, and checks it.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { chmod, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { hasCode, messageOf } from "../../base/errors";
import { withoutCredentials } from "../../base/shown";
import { extractFile } from "./archive";

export function cacheFolder(): string {
    const { PULUMI_ETCD_CACHE, XDG_CACHE_HOME } = process.env;
    return PULUMI_ETCD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "pulumi-etcd-cluster", "releases");
}

/** One program in a release. A release is a folder of archives, with a list of their checksums. */
export interface Download {
    /** A URL or a folder. */
    source: string;
    version: string;
    sums: string;
    archive: string;
    /** The program's path in the archive. */
    entry: string;
}

/** Callers that pass the same `downloads` share one download. An error names no login that is in `source`. */
export function download(wanted: Download, destination: string, downloads: Map<string, Promise<void>>): Promise<void> {
    const underWay =
        downloads.get(destination) ?? install(wanted, destination).finally(() => downloads.delete(destination));
    downloads.set(destination, underWay);
    return underWay.catch((error: unknown) => Promise.reject(new Error(causeOf(error, wanted.source))));
}

async function install({ source, version, sums, archive: file, entry }: Download, destination: string): Promise<void> {
    const expected = checksumOf(file, await text(await open(source, `v${version}/${sums}`)));
    if (!expected) throw new Error(`${sums} does not list ${file}`);

    await mkdir(cacheFolder(), { recursive: true });
    const work = await mkdtemp(join(cacheFolder(), ".download-"));
    try {
        const hash = createHash("sha256");
        const archive = (await open(source, `v${version}/${file}`)).on("data", (chunk: Buffer) => hash.update(chunk));
        await pipeline(archive, createWriteStream(join(work, file)));
        const actual = hash.digest("hex");
        if (actual !== expected) throw new Error(`${file} has the SHA-256 ${actual}, but ${sums} says ${expected}`);

        const program = join(work, "program");
        await extractFile(join(work, file), entry, program);
        await chmod(program, 0o755);
        await mkdir(dirname(destination), { recursive: true });
        await rename(program, destination);
    } finally {
        await rm(work, { recursive: true, force: true });
    }
}

function checksumOf(file: string, sums: string): string | undefined {
    for (const line of sums.split(/[\r\n]+/)) {
        const [, sum, listed] = /^([0-9a-f]{64})\s+\*?(?:\.\/)?(.+)$/i.exec(line.trim()) ?? [];
        if (sum && listed === file) return sum.toLowerCase();
    }
    return undefined;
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
    const http = await import("../../base/http/download.js");
    return http.download(url).catch((error: unknown) => Promise.reject(new Error(`for ${path}, ${messageOf(error)}`)));
}

/** If a login makes the URL malformed, it is parsed as a host, port or path, and the error could then reveal it. */
function causeOf(error: unknown, source: string): string {
    const mayHaveLogin = source.includes("@") && !withoutCredentials(source).includes("@");
    return mayHaveLogin && !/^https?:\/\/[^/?#\\]*@[^@]*$/i.test(source)
        ? "it is not a well-formed http or https URL. Percent-encode each /, ?, # and @ in its login and its path"
        : messageOf(error);
}
