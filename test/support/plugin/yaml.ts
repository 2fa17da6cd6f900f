// Installs the plugin in a test's project, and writes the tests' JavaScript programs as YAML.
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { dump } from "js-yaml";
import { version } from "../../../package.json";
import { ROOT } from "../source-files";

export const PROGRAM = "pulumi-resource-etcd-cluster";
const OUTPUTS = ["clusterId", "version", "members", "clientUrls", "endpoint", "caCert", "clientCert", "clientKey"];

export type More = Partial<Record<"resources" | "outputs" | "config", Record<string, unknown>>>;

let archive: string | undefined;

/** Builds the plugin's archive once, and returns the arguments of `pulumi` that install it. */
export function pluginInstallArgs() {
    const build = () => [
        join(ROOT, "tools/plugin/archive.mjs"),
        mkdtempSync(join(process.env.TEST_FOLDER!, "plugin-")),
    ];
    archive ??= execFileSync(process.execPath, build(), { encoding: "utf8" }).trim();
    return ["plugin", "install", "resource", "etcd-cluster", version, "--file", archive];
}

/** Marks text that YAML is to evaluate. In any other, `$` is escaped. */
export const ref = (path: string) => ({ toJSON: () => `\0{${path}}` });

/** A resource of the cluster `main`. */
export const ofMain = (type: string, properties = {}) => ({
    type: `etcd-cluster:${type}`,
    properties: { cluster: ref("main"), ...properties },
});

const yamlOf = (program: object) =>
    dump(
        JSON.parse(
            JSON.stringify({ name: "test", runtime: "yaml", ...program })
                .replaceAll("$", "$$$$")
                .replaceAll("\\u0000", "$$"),
        ),
    );

/** `args` and `opts` are as `Stack.declare` writes them. */
export function programOf(name: string, args: string, opts: string, more: More) {
    const resources = { ...more.resources };
    const platforms = Object.fromEntries(
        ["local", "hosts", "kubernetes"].map((platform) => [platform, (given = {}) => ({ [platform]: given })]),
    );
    const modules: Record<string, object> = {
        "pulumi-etcd-cluster/kubernetes": platforms,
        "@pulumi/kubernetes": {
            Provider: function (provider: string, properties: object) {
                resources[provider] = { type: "pulumi:providers:kubernetes", properties };
                return ref(provider);
            },
        },
    };
    const load = (module: string) => modules[module] ?? createRequire(import.meta.url)(module);
    const [properties, options] = new Function("etcd", "require", "ref", `return [{ ${args} }, { ${opts} }];`)(
        platforms,
        load,
        ref,
    );
    resources[name] = { type: "etcd-cluster:Cluster", properties, options };
    const outputs = Object.fromEntries(OUTPUTS.map((key) => [key, ref(`${name}.${key}`)]));
    return yamlOf({ ...more, resources, outputs: { ...outputs, ...more.outputs } });
}
