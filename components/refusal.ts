import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../base/errors";
import { LIMITS } from "../base/limits";
import { clipped } from "../base/shown";
import { optional, parse, type Schema } from "../spec/checks";
import { UNKNOWN } from "../spec/unknown";

/** Runs a check of the user's input. An error is shown on the resource, without a stack trace. */
export function checkedOn<Value>(resource: pulumi.Resource | undefined, check: () => Value): Value {
    try {
        return check();
    } catch (error) {
        const refusal = new pulumi.ResourceError(messageOf(error), resource, true);
        // The SDK formats the stack even when it hides it, and Node 20.20 loops for ever on the frame of an `apply`.
        refusal.stack = refusal.message;
        // It also puts `error serializing property "…"` before the message, once for each resource that the value feeds.
        throw Object.defineProperty(refusal, "message", { get: () => refusal.stack, set: () => undefined });
    }
}

/** Checks an optional input once it is known. */
export function checkedInput<Value>(
    resource: pulumi.Resource | undefined,
    schema: Schema<Value>,
    input: unknown,
    path: string,
): pulumi.Output<Value | undefined> {
    checkedOn(resource, () => plainPart(input, path));
    return outputOf([input]).apply(([given]) => checkedOn(resource, () => parse(optional(schema), given, path)));
}

/**
 * Pulumi runs a program under V8's debugger. When an async function throws, Node 20's then searches every path from its
 * promise for a handler, which through our Outputs takes all the memory there is. A deferred Output has such handlers.
 */
export function outputOf<Value>(input: Value): pulumi.Output<pulumi.Unwrap<Value>> {
    const [output, resolve] = pulumi.deferredOutput<pulumi.Unwrap<Value>>();
    resolve(pulumi.output(input));
    return output;
}

const isDeferred = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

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
