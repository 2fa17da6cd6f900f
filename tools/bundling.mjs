// What the bundles of the keeper and of the plugin share.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import protobuf from "protobufjs";

export const ROOT = join(import.meta.dirname, "..");

export const BUILD_OPTIONS = {
    absWorkingDir: ROOT,
    bundle: true,
    platform: "node",
    target: "node20",
    minify: true,
    keepNames: true,
    legalComments: "none",
    write: false,
    metafile: true,
    logLevel: "error",
};

/** etcd3 reads its protocol from files beside it, which a bundle does not have. */
export const inlineProtocol = {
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

/** Of the packages that these files belong to, as one text. */
export function licencesOf(inputs) {
    const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
    return [...folders]
        .sort()
        .map((folder) => {
            const read = (file) => readFileSync(join(ROOT, folder, file), "utf8");
            const { name, version, license = "" } = JSON.parse(read("package.json"));
            const texts = readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((file) =>
                file.isFile() && /^(licen[cs]e|notice)/i.test(file.name) ? file.name : [],
            );
            return [`${name} ${version} ${license}`, ...texts.map(read)].join("\n\n");
        })
        .join("\n\n---\n\n");
}
