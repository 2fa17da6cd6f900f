// Bundles the keeper into one file for each kind of node. Run it after tsc.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, constants } from "node:zlib";
import { build } from "esbuild";
import { BUILD_OPTIONS, inlineProtocol, licencesOf, ROOT } from "./bundling.mjs";

const OUT = join(ROOT, "dist/keeper/bundles");
const DRIVERS = ["local", "ssh", "kubernetes"];
/** A Secret holds 1 MiB, and the kit needs some of it. */
const MOST_BYTES_ON_KUBERNETES = 900 * 1024;

/** What is loaded only for another kind of node, or for work that no keeper does. */
const leaveOut = (driver) => ({
    name: "leave out",
    setup(builder) {
        const others = [...DRIVERS, "ec2"].filter((other) => other !== driver).join("|");
        const paths = [
            `(${others})/driver\\.js$`,
            "/(pods|ssh|replay|tar|zip)\\.js$",
            "\\.node$",
            "^(cpu-features|pac-proxy-agent|bowser)$",
        ];
        builder.onResolve({ filter: new RegExp(paths.join("|")) }, ({ path }) => ({ path, external: true }));
    },
});

mkdirSync(OUT, { recursive: true });
const bundled = await Promise.all(
    DRIVERS.map(async (driver) => {
        const { outputFiles, metafile } = await build({
            ...BUILD_OPTIONS,
            entryPoints: ["dist/keeper/main.js"],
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
writeFileSync(join(OUT, "LICENSES.txt"), licencesOf(bundled.flat()));
