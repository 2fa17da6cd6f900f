// Bundles the keeper into one file for each kind of node. Run it after tsc.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, constants } from "node:zlib";
import { build } from "esbuild";
import protobuf from "protobufjs";

const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");
const OUT = join(ROOT, "dist/keeper/bundles");
const DRIVERS = ["local", "ssh", "kubernetes"];
/** A Secret holds 1 MiB, and the kit needs some of it. */
const MOST_BYTES_ON_KUBERNETES = 900 * 1024;

/** etcd3 reads its protocol from files beside it, which a bundle does not have. */
const inlineProtocol = {
    name: "inline etcd's protocol",
    setup(builder) {
        builder.onLoad({ filter: /etcd3.lib.connection-pool\.js$/ }, ({ path }) => {
            const files = createRequire(path).resolve("../proto/rpc.proto");
            const protocol = JSON.stringify(new protobuf.Root().loadSync(files, { keepCase: true }).toJSON());
            const [text, call] = [readFileSync(path, "utf8"), "loadSync)(`${__dirname}/../proto/rpc.proto`"];
            if (!text.includes(call)) throw new Error("etcd3 loads its protocol in a new way.");
            return { contents: text.replace(call, () => `fromJSON)(${protocol}`) };
        });
    },
};

/** What is loaded only for another kind of node, or for work that no keeper does. */
const leaveOut = (driver) => ({
    name: "leave out",
    setup(builder) {
        const others = [...DRIVERS, "ec2"].filter((other) => other !== driver).join("|");
        const paths = [`(${others})/driver\\.js$`, "/(pods|ssh|replay|tar|zip)\\.js$", "\\.node$", "^(cpu-features|pac-proxy-agent|bowser)$"];
        builder.onResolve({ filter: new RegExp(paths.join("|")) }, ({ path }) => ({ path, external: true }));
    },
});

function licencesOf(inputs) {
    const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
    return [...folders].sort().map((folder) => {
        const read = (file) => readFileSync(join(ROOT, folder, file), "utf8");
        const { name, version, license = "" } = JSON.parse(read("package.json"));
        const texts = readdirSync(join(ROOT, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
        return [`${name} ${version} ${license}`, ...texts.map(read)].join("\n\n");
    });
}

mkdirSync(OUT, { recursive: true });
const bundled = await Promise.all(
    DRIVERS.map(async (driver) => {
        const { outputFiles, metafile } = await build({
            absWorkingDir: ROOT,
            entryPoints: ["dist/keeper/main.js"],
            ...{ bundle: true, platform: "node", target: "node20", minify: true, keepNames: true },
            ...{ legalComments: "none", write: false, metafile: true, logLevel: "error" },
            // node-fetch uses it only where Node.js has no URL, and its tables take megabytes.
            alias: { "whatwg-url": "node:url" },
            plugins: [inlineProtocol, leaveOut(driver)],
        });
        const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
        const packed = brotliCompressSync(outputFiles[0].contents, { params });
        if (driver === "kubernetes" && packed.length > MOST_BYTES_ON_KUBERNETES)
            throw new Error(`The keeper takes ${packed.length} bytes, which is too much for a Secret.`);
        writeFileSync(join(OUT, `${driver}.js.br`), packed);
        return Object.keys(metafile.inputs);
    }),
);
writeFileSync(join(OUT, "LICENSES.txt"), licencesOf(bundled.flat()).join("\n\n---\n\n"));
