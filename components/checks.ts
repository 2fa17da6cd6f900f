// Small checks that add up to one for a set of arguments. Each passes what is left out or not known yet.
import * as pulumi from "@pulumi/pulumi";
import { UNKNOWN } from "../spec/unknown";
import { nearest } from "../base/nearest";
import { shown } from "../base/shown";

export type Check = (value: unknown, path: string) => void;

export function must(holds: (value: unknown) => boolean, cure: string): Check {
    return (value, path) => {
        if (value === undefined || value === UNKNOWN || holds(value)) return;
        throw new Error(`\`${path}\` is ${shown(value)}. Give ${cure}.`);
    };
}

export const text = (pattern: RegExp, cure: string): Check =>
    must((value) => typeof value === "string" && pattern.test(value), cure);
/** Its message never shows the value. */
export const secretText: Check = (value, path) => {
    if (value !== undefined && typeof value !== "string")
        throw new Error(`\`${path}\` is not text. Give text: read a file with "utf8".`);
};
export const oneOf = (...choices: unknown[]): Check =>
    must((value) => choices.includes(value), choices.map((choice) => JSON.stringify(choice)).join(" or "));
export const between = (least: number, most: number, cure = `a whole number from ${least} to ${most}`): Check =>
    must((value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most, cure);
export const isRecord = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);

/** With an empty path, these are a function's own arguments. */
export function fields(checks: Record<string, Check>, required: string[] = []): Check {
    return (value, path) => {
        must(isRecord, `an object with any of ${Object.keys(checks).join(", ")}`)(value, path);
        if (!isRecord(value)) return;
        refuseUnknownArguments(path ? `\`${path}\`` : "The platform", value, Object.keys(checks));
        for (const [name, check] of Object.entries(checks)) {
            const fullName = path ? `${path}.${name}` : name;
            if (value[name] === undefined && required.includes(name))
                throw new Error(`\`${fullName}\` is missing. Give it.`);
            check(value[name], fullName);
        }
    };
}

export function listOf(check: Check): Check {
    return (value, path) => {
        must(Array.isArray, "a list")(value, path);
        if (Array.isArray(value)) for (const [index, item] of value.entries()) check(item, `${path}[${index}]`);
    };
}

export function mapOf(check: Check): Check {
    return (value, path) => {
        must(isRecord, "an object that maps names to values")(value, path);
        for (const [name, item] of Object.entries(isRecord(value) ? value : {})) {
            if (name.startsWith("pulumi-etcd-cluster/"))
                throw new Error(`\`${path}\` has "${name}", which the package owns. Remove it.`);
            check(item, `${path}.${name}`);
        }
    };
}

export function refuseUnknownArguments(owner: string, args: object, known: readonly string[]): void {
    const stranger = Object.keys(args).find((name) => !known.includes(name));
    if (stranger !== undefined) {
        throw new Error(`${owner} has no argument \`${stranger}\`. Did you mean \`${nearest(stranger, known)}\`?`);
    }
}

export function requirePlain(args: Record<string, unknown>): void {
    const [name] = Object.entries(args).find(([, value]) => [value].flat().some(isDeferred)) ?? [];
    if (name !== undefined) {
        throw new Error(
            `\`${name}\` decides which resources exist, so it cannot be an Output or a Promise. ` +
                "Give a plain value, from stack config for instance.",
        );
    }
}

const isDeferred = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

/** The value, with each Output and Promise in it marked as unknown. */
export function plainPart(value: unknown): unknown {
    if (isDeferred(value)) return UNKNOWN;
    if (Array.isArray(value)) return value.map(plainPart);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainPart(item)]));
}
