import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../base/errors";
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
        throw refusal;
    }
}

/** Checks an optional input once it is known. */
export function checkedInput<Value>(
    resource: pulumi.Resource | undefined,
    schema: Schema<Value>,
    input: unknown,
    path: string,
): pulumi.Output<Value | undefined> {
    return pulumi.output([input]).apply(([given]) => checkedOn(resource, () => parse(optional(schema), given, path)));
}

const isDeferred = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

/** The value, with UNKNOWN in place of each Output and Promise in it. */
export function plainPart(value: unknown): unknown {
    if (isDeferred(value)) return UNKNOWN;
    if (Array.isArray(value)) return value.map(plainPart);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plainPart(item)]));
}

/** The plain part of the named arguments. A platform is not copied, since it may be an instance of a class. */
export function plainArguments<Args extends object>(args: Args, names: (keyof Args)[]): Record<string, unknown> {
    const isPlatform = (name: keyof Args): boolean => name === "platform" && !isDeferred(args[name]);
    return Object.fromEntries(names.map((name) => [name, isPlatform(name) ? args[name] : plainPart(args[name])]));
}
