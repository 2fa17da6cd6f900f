// Hides the keys in an argument and shows the rest, so that a reviewer can see what a preview changes.
import * as pulumi from "@pulumi/pulumi";
import { isRecord } from "../../spec/checks";

/** The fields whose text is shown. Any other text is secret, so that a new field is hidden until it is listed here. */
const SHOWN = [
    "directory",
    "bucket",
    "prefix",
    "region",
    "endpoint",
    "kmsKeyId",
    "retain",
    "encryptTo",
    "kitTo",
    "endpoints",
    "clusterId",
    "namespace",
    "address",
    "peerName",
];

/** `checked` is made from `given`. A part that the user has marked as secret stays secret. */
export function withKeysHidden(checked: pulumi.Output<unknown>, given: unknown): pulumi.Output<unknown> {
    return pulumi.unsecret(checked).apply((value) => hide(value, given, ""));
}

async function hide(value: unknown, given: unknown, name: string): Promise<unknown> {
    const hasParts =
        isRecord(value) && isRecord(given) && !pulumi.Output.isInstance(given) && !(given instanceof Promise);
    if (!hasParts && (await pulumi.isSecret(pulumi.output(given)))) return pulumi.secret(value);
    if (!isRecord(value)) {
        const isShown = SHOWN.includes(name) || ["undefined", "number", "boolean"].includes(typeof value);
        return isShown ? value : pulumi.secret(value);
    }
    const entries = Object.entries(value).map(async ([key, part]): Promise<[string, unknown]> => [
        key,
        await hide(part, hasParts ? given[key] : undefined, key),
    ]);
    return Object.fromEntries(await Promise.all(entries));
}
