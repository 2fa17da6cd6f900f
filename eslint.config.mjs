import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";
import noModuleState from "./tools/no-module-state.mjs";

/** Imports point down this list only. */
const LAYERS = [
    "plugin",
    "cli",
    "keeper",
    "components",
    "dynamic-providers",
    "reconciler",
    "planner",
    "backups",
    "drivers",
    "spec",
    "etcd",
    "base",
];
const OUTSIDE_THE_PACKAGE = ["test", "bench", "tools", "examples"];

/** What the planner may import besides itself and the types of spec/. These are held to the planner's own rules. */
const PURE = ["base/sizes", "base/versions", "spec/requests"];
/** Each starts a process of a front end, and so owns what its runs share. */
const ENTRY_POINTS = ["dynamic-providers/index.ts", "cli/main.ts", "keeper/main.ts", "plugin/main.ts"];

function importsOf(pattern, message, kinds = "") {
    // Slashes are escaped because a selector's own pattern would end at the first.
    const matches = `[value=/${pattern.replaceAll("/", "\\u002F")}/]`;
    return [
        `:matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)${kinds} > Literal.source${matches}`,
        `TSImportType Literal${matches}`,
    ].map((selector) => ({ selector, message }));
}

const within = (folders) => `^(\\.\\./)+(${folders.join("|")})(/|\\.js$|$)`;

const PULUMI_WORDS = [
    "Literal[value=/pulumi (up|destroy|preview|stack)/]",
    "TemplateElement[value.raw=/pulumi (up|destroy|preview|stack)/]",
].map((selector) => ({ selector, message: "Only a front end names a command. Return a code, and word it there." }));

function restrictionsOn(layer, depth) {
    const above = within([...LAYERS.slice(0, depth), ...OUTSIDE_THE_PACKAGE, "index"]);
    const upwards = importsOf(`${above}|^pulumi-etcd-cluster`, `Imports point down only: ${LAYERS.join(" > ")}.`);
    if (layer === "cli" || layer === "keeper")
        return [...upwards, ...importsOf(`^@pulumi/|${within(["components"])}`, "It runs with no Pulumi.")];
    if (depth <= LAYERS.indexOf("dynamic-providers")) return upwards;
    if (layer !== "planner")
        return [...upwards, ...PULUMI_WORDS, ...importsOf("^@pulumi/", "Pulumi stays in the front ends.")];

    const message = `planner/ is pure. It may import ${PURE.join(", ")} and the types of spec/.`;
    const impure = (layers) => `^(?!(\\.\\./)+(${PURE.join("|")})$)${within(layers).slice(1)}`;
    return [
        ...upwards,
        ...PULUMI_WORDS,
        ...importsOf(`^(?!\\.)|${impure(["backups", "drivers", "etcd", "base"])}`, message),
        ...importsOf(impure(["spec"]), message, '[importKind!="type"]'),
    ];
}

const importRules = LAYERS.map((layer, depth) => ({
    files: [`${layer}/**`],
    rules: { "no-restricted-syntax": ["error", ...restrictionsOn(layer, depth)] },
}));

export default typescript.config(
    { ignores: ["dist", ".state", ".plugin"] },
    js.configs.recommended,
    { languageOptions: { globals: globals.node } },
    {
        files: ["**/*.ts"],
        ignores: ["test/**"],
        extends: [typescript.configs.strictTypeChecked],
        languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
        rules: {
            "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
            "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
            "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
        },
    },
    { files: ["test/**/*.ts", "*.mts"], extends: [typescript.configs.recommended] },
    ...importRules,
    {
        files: LAYERS.map((layer) => `${layer}/**`),
        ignores: ENTRY_POINTS,
        plugins: { own: { rules: { "no-module-state": noModuleState } } },
        rules: { "own/no-module-state": "error" },
    },
    {
        files: ["reconciler/**", "spec/**"],
        rules: {
            "no-restricted-properties": [
                "error",
                { object: "process", property: "env", message: "The front end reads it." },
            ],
        },
    },
    {
        files: ["planner/**", ...PURE.map((file) => `${file}.ts`)],
        rules: {
            "no-restricted-globals": ["error", "Date", "performance", "process", "setTimeout", "console", "fetch"],
        },
    },
);
