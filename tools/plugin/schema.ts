// Usage: tsx tools/plugin/schema.ts     Prints the plugin's schema, made from the types and the comments of the arguments.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { tokenOf, type ObjectSpec, type ResourceSpec, type Schema } from "../../plugin/schema";
import { Translator } from "./translator";

const ROOT = join(__dirname, "../..");
const COMPONENTS = ["Cluster", "Proxy", "Keeper", "User", "Role", "ClientCertificate", "Snapshot", "ClientConfig"];
const FUNCTIONS = { alertRules: "AlertRules", dashboard: "Dashboard" };
const WITH_CLIENT_CONFIG = ["Cluster", "Proxy"];

const [plugin, library] = [join(ROOT, "plugin/args.ts"), join(ROOT, "index.ts")];
const program = ts.createProgram([plugin, library], {
    strict: true,
    module: ts.ModuleKind.Node16,
    target: ts.ScriptTarget.ES2022,
    types: ["node"],
});
const checker = program.getTypeChecker();

/** The plugin's own type of that name wins over the library's. */
function exported(name: string, files = [plugin, library]): ts.Symbol {
    for (const file of files) {
        const source = program.getSourceFile(file);
        const module = source && checker.getSymbolAtLocation(source);
        const symbol = module && checker.tryGetMemberInModuleExports(name, module);
        if (symbol) return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    }
    throw new Error(`Nothing exports ${name}.`);
}

const translator = new Translator(checker, COMPONENTS);
const objectOf = (symbol: ts.Symbol, side: "input" | "output"): ObjectSpec =>
    translator.objectOf([checker.getDeclaredTypeOfSymbol(symbol)], symbol.name.replace(/(Args|Result)$/, ""), side);

const schema: Schema = { types: translator.types, resources: {}, functions: {} };
for (const name of COMPONENTS) {
    const { properties: inputProperties, required: requiredInputs } = objectOf(exported(`${name}Args`), "input");
    const resource: ResourceSpec = {
        isComponent: true,
        description: translator.describe(exported(name)),
        inputProperties,
        requiredInputs,
        ...objectOf(exported(name), "output"),
    };
    schema.resources[tokenOf(name)] = resource;
    if (!WITH_CLIENT_CONFIG.includes(name)) continue;

    const [method, self] = [tokenOf(`${name}/clientConfig`), { $ref: `#/resources/${tokenOf(name)}` }];
    const { properties } = objectOf(exported("ClientConfigArgs", [library]), "input");
    resource.methods = { clientConfig: method };
    schema.functions[method] = {
        description: translator.describe(exported("ClientConfig")),
        inputs: { properties: { __self__: self, ...properties }, required: ["__self__"] },
        outputs: objectOf(exported("ClientConfig"), "output"),
    };
}
for (const [name, type] of Object.entries(FUNCTIONS)) {
    schema.functions[tokenOf(name)] = {
        description: translator.describe(exported(name)),
        inputs: objectOf(exported(`${type}Args`), "input"),
        outputs: objectOf(exported(`${type}Result`), "output"),
    };
}

const language = {
    // For a git URL, Pulumi would otherwise name it after the repository's owner.
    python: { packageName: "pulumi_etcd_cluster", respectSchemaVersion: true, pyproject: { enabled: true } },
    go: { respectSchemaVersion: true, importBasePath: "example.com/pulumi-etcd-cluster/sdk/go/etcdcluster" },
    nodejs: { respectSchemaVersion: true },
    csharp: { respectSchemaVersion: true },
};
const { description, keywords, license } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Record<
    string,
    unknown
>;
const about = { name: "etcd-cluster", displayName: "etcd cluster", description, keywords, license, language };
console.log(JSON.stringify({ ...about, ...schema }, undefined, 2));
