import * as pulumi from "@pulumi/pulumi";

/** Under `--continue-on-error`, the outputs of a resource that was skipped are undefined, whatever their type. */
export function whenMade<Value, Result>(
    output: pulumi.Output<Value>,
    use: (value: Value) => pulumi.Input<Result>,
): pulumi.Output<Result> {
    return output.apply(
        (value: Value | undefined) => (value === undefined ? undefined : use(value)) as pulumi.Input<Result>,
    ) as pulumi.Output<Result>;
}

/**
 * `whenMade`, for a result that also needs another Output. An Output that an `apply` returns adds its dependencies only
 * once the outer one is known, so a saved plan would list fewer than the `up` that follows it, and Pulumi would refuse that.
 */
export function whenMadeWith<Value, Other, Result>(
    made: pulumi.Output<Value>,
    other: pulumi.Output<Other>,
    use: (value: Value, other: Other) => Result,
): pulumi.Output<Result> {
    const both = pulumi.all([made, other]) as pulumi.Output<[Value | undefined, Other]>;
    return both.apply(([value, known]) =>
        value === undefined ? undefined : use(value, known),
    ) as pulumi.Output<Result>;
}

/**
 * Like `pulumi.output`, but safe to throw from in an `apply`. Pulumi runs programs under V8's debugger. On Node.js 20,
 * the debugger follows every promise chained to a rejected one in search of a handler, and runs out of memory on our
 * Outputs. A deferred Output has a handler, which ends the search.
 */
export function outputOf<Value>(input: Value): pulumi.Output<pulumi.Unwrap<Value>> {
    const [output, resolve] = pulumi.deferredOutput<pulumi.Unwrap<Value>>();
    resolve(pulumi.output(input));
    return output;
}

export const isDeferred = (value: unknown): value is pulumi.OutputInstance<unknown> | Promise<unknown> =>
    pulumi.Output.isInstance(value) || value instanceof Promise;

/** Resolves once the resource is registered. Unlike an Output, it carries no dependency. */
export const registeredUrn = (resource: pulumi.Resource): Promise<string> =>
    new Promise((resolve) => resource.urn.apply(resolve));
