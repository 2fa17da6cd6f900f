import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../base/errors";

/** Runs a check of the user's input. What it throws is shown on the resource, as a message alone. */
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
export function checkedInput<Given, Value>(
    resource: pulumi.Resource | undefined,
    input: pulumi.Input<Given | undefined>,
    check: (given: unknown) => Value,
): pulumi.Output<Value | undefined> {
    return pulumi
        .output(input)
        .apply((given) => (given === undefined ? undefined : checkedOn(resource, () => check(given))));
}
