import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../base/errors";
import { optional, parse, type Schema } from "../spec/checks";
import { outputOf } from "./outputs";
import { plainPart } from "./plain-data";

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
