import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

/** Imports point down this list only. */
const LAYERS = ["components", "dynamic-providers", "reconciler", "planner", "backups", "drivers", "spec", "etcd", "base"];
const OUTSIDE_THE_PACKAGE = ["test", "bench", "tools", "examples"];

function forbidImports(folder, pattern, message) {
    // Slashes are escaped because a selector's own pattern would end at the first.
    const matches = `[value=/${pattern.replaceAll("/", "\\u002F")}/]`;
    const sources = [
        `:matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration) > Literal.source${matches}`,
        `TSImportType Literal${matches}`,
    ];
    return {
        files: [`${folder}/**`],
        rules: { "no-restricted-syntax": ["error", ...sources.map((selector) => ({ selector, message }))] },
    };
}

const importRules = LAYERS.map((layer, depth) => {
    if (layer === "planner") {
        const outside = `^(?!\\.)|^(\\.\\./)+(${[...LAYERS, ...OUTSIDE_THE_PACKAGE, "index"].join("|")})\\b`;
        return forbidImports(layer, outside, "planner/ is pure, and imports nothing from outside itself.");
    }
    const above = [...LAYERS.slice(0, depth), ...OUTSIDE_THE_PACKAGE, "index"].join("|");
    const pulumi = depth > LAYERS.indexOf("dynamic-providers") ? "|^@pulumi/" : "";
    const pattern = `^(\\.\\./)+(${above})(/|\\.js$|$)|^pulumi-etcd-cluster${pulumi}`;
    return forbidImports(
        layer,
        pattern,
        `Imports point down only: ${LAYERS.join(" > ")}. Pulumi stays in the first two.`,
    );
});

export default typescript.config(
    { ignores: ["dist", ".state"] },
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
        files: ["planner/**"],
        rules: {
            "no-restricted-globals": ["error", "Date", "performance", "process", "setTimeout", "console", "fetch"],
        },
    },
);
