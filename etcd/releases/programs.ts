import { existsSync } from "node:fs";
import { join } from "node:path";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { withoutCredentials } from "../../base/shown";
import { cacheFolder, download } from "./download";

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
    const archive = `${name}.${target.os === "linux" ? "tar.gz" : "zip"}`;
    const wanted = { source, version, sums: "SHA256SUMS", archive, entry: `${name}/${tool}` };
    await download(wanted, program, downloads).catch((error: unknown) => {
        throw new Diagnosis(
            "download-failed",
            `Cannot get etcd ${version} for ${target.os}/${target.arch} from ${withoutCredentials(source)}: ` +
                `${messageOf(error)}. Check \`version\`, and HTTPS_PROXY if this machine needs a proxy. Or set \`mirror\` or ` +
                `PULUMI_ETCD_MIRROR to a URL or folder that holds v${version}/SHA256SUMS and the archive beside it.`,
        );
    });
    return program;
}

export function thisMachine(): Target {
    if (process.platform !== "linux" && process.platform !== "darwin") {
        throw new Error(`local() and restores need Linux or macOS, and this is ${process.platform}. Use WSL.`);
    }
    const goNames: Partial<Record<string, string>> = { x64: "amd64", ppc64: "ppc64le" };
    return { os: process.platform, arch: goNames[process.arch] ?? process.arch };
}
