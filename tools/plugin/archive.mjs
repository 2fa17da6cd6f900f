// Usage: node tools/plugin/archive.mjs [FOLDER]     Run it after the build.
// Puts the plugin in that folder, or in .plugin, with the archive that `pulumi plugin install --file` takes. Prints the archive's path.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { create } from "tar";
import { BUILD_OPTIONS, inlineProtocol, licencesOf, ROOT } from "../bundling.mjs";

const PROGRAM = "pulumi-resource-etcd-cluster";
const OUT = resolve(process.argv[2] ?? join(ROOT, ".plugin"));
const COPIED = ["LICENSE", "plugin/schema.json", "dist/keeper/bundles"];

/** Native speed-ups, and the parts of Pulumi's SDK that compile TypeScript, store closures and drive the CLI. */
const leaveOut = {
    name: "leave out",
    setup(builder) {
        builder.onResolve({ filter: /\.node$|^(cpu-features|typescript|ts-node)$/ }, ({ path }) => ({
            path,
            external: true,
        }));
        const unused = /@pulumi.pulumi.(automation.index|runtime.closure.(serializeClosure|codePaths))\.js$/;
        builder.onLoad({ filter: unused }, () => ({ contents: "" }));
    },
};

const { name, version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
mkdirSync(OUT, { recursive: true });
const { outputFiles, metafile } = await build({
    ...BUILD_OPTIONS,
    entryPoints: ["dist/plugin/main.js"],
    banner: { js: "#!/usr/bin/env node" },
    // The bundle finds its own folder by this name, as the package does.
    external: [`${name}/package.json`],
    plugins: [inlineProtocol, leaveOut],
});
writeFileSync(join(OUT, PROGRAM), outputFiles[0].contents, { mode: 0o755 });
writeFileSync(join(OUT, "LICENSES.txt"), licencesOf(Object.keys(metafile.inputs)));
const exports = { "./package.json": "./package.json" };
writeFileSync(join(OUT, "package.json"), JSON.stringify({ name, version, type: "commonjs", exports }));
for (const path of COPIED) cpSync(join(ROOT, path), join(OUT, path), { recursive: true });

const file = join(OUT, `${PROGRAM}-v${version}.tar.gz`);
await create({ file, cwd: OUT, gzip: true, portable: true }, [PROGRAM, "LICENSES.txt", "package.json", ...COPIED]);
console.log(file);
