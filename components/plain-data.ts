import * as pulumi from "@pulumi/pulumi";
import { runtime } from "@pulumi/pulumi";
import { LIMITS } from "../base/limits";
import { clipped } from "../base/shown";
import { UNKNOWN } from "../spec/unknown";
import type { Properties } from "../dynamic-providers/host/hook-host";
import { isDeferred } from "./outputs";

/** The value, with UNKNOWN in place of each Output and Promise in it. Throws unless the rest is plain data. */
export function plainPart(value: unknown, path = "", around: readonly object[] = []): unknown {
    if (isDeferred(value)) return UNKNOWN;
    if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value;
    const problem = whyNotData(value, around);
    if (problem) throw new Error(`${path ? `\`${clipped(path)}\`` : "An argument"} ${problem}`);
    const inside = [...around, value];
    if (Array.isArray(value)) return value.map((item, index) => plainPart(item, `${path}[${index}]`, inside));
    const entries = Object.entries(value);
    return Object.fromEntries(
        entries.map(([key, item]) => [key, plainPart(item, path ? `${path}.${key}` : key, inside)]),
    );
}

function whyNotData(value: object, around: readonly object[]): string | undefined {
    if (pulumi.Resource.isInstance(value)) return "is a resource. Pass one of its outputs, such as its `id`.";
    // Pulumi would read either as an empty object.
    if (value instanceof Map) return "is a Map. Pass a plain object, from `Object.fromEntries` for instance.";
    if (value instanceof Set) return "is a Set. Pass a list.";
    if (around.includes(value)) return "contains itself. Pass plain data.";
    if (around.length >= LIMITS.depth) return `is nested more than ${LIMITS.depth} deep. Pass flatter data.`;
    return undefined;
}

/** The plain part of the named arguments. A platform is not copied, since it may be an instance of a class. */
export function plainArguments<Args extends object>(args: Args, names: (keyof Args)[]): Record<string, unknown> {
    const isPlatform = (name: keyof Args): boolean => name === "platform" && !isDeferred(args[name]);
    return Object.fromEntries(
        names.map((name) => [name, isPlatform(name) ? args[name] : plainPart(args[name], String(name))]),
    );
}

export const revealed = (properties: object): Properties =>
    JSON.parse(JSON.stringify(properties), (_key, value: unknown): unknown =>
        runtime.unwrapRpcSecret(value),
    ) as Properties;
