// The keeper's program: one bundled file for each kind of node, and the Node.js that runs it.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { hash } from "node:crypto";
import { messageOf } from "../../base/errors";
import { withoutCredentials } from "../../base/shown";
import { cacheFolder, download } from "../../etcd/releases/download";

export type BundleKind = "local" | "ssh" | "kubernetes";

export const NODE_VERSION = "24.16.0";
const OFFICIAL_RELEASES = "https://nodejs.org/dist";

/**
 * A keeper mostly waits, so memory matters more than V8's compilers do, unless it has a database to encrypt and upload.
 * Deprecation warnings are off, since they would put plain text in its JSON log.
 */
export const nodeFlagsOf = (backsUp: boolean): string[] => [
    ...(backsUp ? ["--max-semi-space-size=4"] : ["--max-semi-space-size=1", "--no-opt"]),
    "--optimize-for-size",
    "--no-maglev",
    "--v8-pool-size=1",
    "--no-deprecation",
];

/** The store's server may have a CA that only the system trusts. Node.js reads this as it starts, from 24.6 on. */
export const SYSTEM_CAS = { name: "NODE_USE_SYSTEM_CA", value: "1" };

/** The path of the bundle, which is compressed with brotli. */
export const bundleFile = (kind: BundleKind): string =>
    join(dirname(require.resolve("pulumi-etcd-cluster/package.json")), "dist/keeper/bundles", `${kind}.js.br`);

export const packedBundle = (kind: BundleKind): Buffer => readFileSync(bundleFile(kind));

export const bundle = (kind: BundleKind): Buffer => brotliDecompressSync(packedBundle(kind));

export const digestOfBundle = (kind: BundleKind): string => hash("sha256", packedBundle(kind));

/** The path of Node.js for a Linux machine. If it is not cached, it is downloaded and checked against SHASUMS256.txt. */
export async function nodeProgram(
    arch: string,
    mirror: string | undefined,
    downloads: Map<string, Promise<void>>,
): Promise<string> {
    const name = `node-v${NODE_VERSION}-linux-${arch.replace("amd64", "x64")}`;
    const program = join(cacheFolder(), name, "node");
    if (existsSync(program)) return program;
    const source = mirror ?? (process.env.PULUMI_ETCD_NODE_MIRROR || OFFICIAL_RELEASES);
    const wanted = {
        source,
        version: NODE_VERSION,
        sums: "SHASUMS256.txt",
        archive: `${name}.tar.gz`,
        entry: `${name}/bin/node`,
    };
    await download(wanted, program, downloads).catch((error: unknown) => {
        throw new Error(
            `cannot get Node.js ${NODE_VERSION} from ${withoutCredentials(source)}: ${messageOf(error)}. Set \`nodeMirror\` or ` +
                `PULUMI_ETCD_NODE_MIRROR to a URL or folder that holds v${NODE_VERSION}/SHASUMS256.txt and ${name}.tar.gz beside it`,
        );
    });
    return program;
}
