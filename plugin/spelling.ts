// Messages name arguments as TypeScript spells them. This turns those names into the program's own.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { PLATFORMS } from "./platform";
import { tokenOf, type Properties, type Schema, type TypeSpec } from "./schema";

type Spell = (name: string) => string;

const pascalCase: Spell = (name) => name.charAt(0).toUpperCase() + name.slice(1);
/** Python's keywords get an underscore. */
const snakeCase: Spell = (name) =>
    name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`).replace(/^(for|from)$/, "$1_");
const SPELLINGS: Partial<Record<string, Spell>> = { python: snakeCase, go: pascalCase, dotnet: pascalCase };

const PLATFORM_CALL = new RegExp(`(\`?)\\b(${PLATFORMS.join("|")})\\(\\)\\1`, "g");
const NODE_ADVICE = /, or read it with `config\.\w+`/;
/** Such as `hosts[0].hostKey`, alone or with a value. */
const ARGUMENT = /`([a-z]\w*(?:\.[\w-]+|\[\d+\])*)(?:: ([^`]+))?`/g;

/** Pulumi starts the plugin in the program's folder, which is the project's or one below it. */
export function runtimeOf(folder: string): string | undefined {
    const file = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"].map((name) => join(folder, name)).find(existsSync);
    if (!file) return dirname(folder) === folder ? undefined : runtimeOf(dirname(folder));
    const { runtime } = load(readFileSync(file, "utf8"), { json: true }) as { runtime?: string | { name: string } };
    return typeof runtime === "object" ? runtime.name : runtime;
}

export function spellerFor(runtime: string | undefined, schema: Schema): (message: string) => string {
    const spell = SPELLINGS[runtime ?? ""];
    const inPluginTerms = (message: string): string =>
        message.replace(PLATFORM_CALL, "`platform.$2`").replace(NODE_ADVICE, "");
    if (!spell) return inPluginTerms;

    const fieldsOf = ({ $ref = "", items, oneOf = [] }: TypeSpec): Properties[] => [
        schema.types[$ref.replace("#/types/", "")]?.properties ?? {},
        ...[items ?? [], oneOf].flat().flatMap(fieldsOf),
    ];
    const outermost = [
        ...Object.values(schema.resources).flatMap((each) => [each.inputProperties ?? {}, each.properties ?? {}]),
        ...Object.values(schema.functions).map(({ inputs }) => inputs.properties ?? {}),
        ...Object.values(schema.types[tokenOf("Platform")]?.properties ?? {}).flatMap(fieldsOf),
    ];
    const inner = Object.values(schema.types).map(({ properties = {} }) => properties);

    /** The keys of a map, such as `settings`, stay as they are. */
    const spelt = (parts: string[], among: Properties[]): string[] => {
        const [part = "", ...rest] = parts;
        const name = part.replace(/\[.*/, "");
        const found = among.flatMap((fields) => (Object.hasOwn(fields, name) ? (fields[name] ?? []) : []));
        if (found.length === 0) return parts;
        return [spell(name) + part.slice(name.length), ...spelt(rest, found.flatMap(fieldsOf))];
    };

    return (message) =>
        inPluginTerms(message).replace(ARGUMENT, (whole, path: string, value: string | undefined) => {
            // A plain word, such as `root`, is seldom the inner argument of that name.
            const among = /^\w*[A-Z]/.test(path) ? [...outermost, ...inner] : outermost;
            const own = spelt(path.split("."), among).join(".");
            if (value === undefined) return `\`${own}\``;
            const isArgument = among.some((fields) => Object.hasOwn(fields, path.replace(/\W.*/, "")));
            if (!isArgument) return whole;
            return runtime === "python"
                ? `\`${own}=${value.replace(/^(true|false)$/, pascalCase)}\``
                : `\`${own}: ${value}\``;
        });
}
