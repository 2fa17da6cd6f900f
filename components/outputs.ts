import * as pulumi from "@pulumi/pulumi";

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
