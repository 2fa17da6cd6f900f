// Turns a Cluster's arguments into the inputs of its resources, as the schema marks them.
import * as pulumi from "@pulumi/pulumi";
import { stackLabelOf } from "../../backups/names";
import { FIRST_AUTHORITY } from "../../etcd/pki/pki";
import { NAMES, parseArguments, storedIn, type SecretArguments } from "../../spec/arguments";
import { marksOf, refuseUnknownArguments } from "../../spec/checks";
import { ARGUMENTS } from "../../spec/schema";
import { slugOf } from "../names";
import { checkedOn, plainArguments } from "../refusal";
import type { ClusterArgs } from "./args";
import type { OwnAuthorityArgs } from "./certificate-args";
import { withKeysHidden } from "./secrets";

/** The compiler stops here if ClusterArgs has an argument that the schema lacks. */
const SCHEMAS: Pick<typeof ARGUMENTS, keyof ClusterArgs> = ARGUMENTS;

/** Checks the plain values. Outputs are checked once they are known, by the Release resource or by `dataOf`. */
export function checkClusterArgs(args: ClusterArgs): void {
    refuseUnknownArguments("Cluster", args, NAMES);
    parseArguments(plainArguments(args, NAMES));
}

export function authoritiesOf({ certificates }: ClusterArgs): ({ name: string } | OwnAuthorityArgs)[] {
    return (certificates?.authorities ?? [FIRST_AUTHORITY]).map((name) => (typeof name === "string" ? { name } : name));
}

/** The `options` input of the Release resource. */
export function optionsOf(args: ClusterArgs): pulumi.Inputs {
    const { lifetime, serverNames } = args.certificates ?? {};
    const authorities = authoritiesOf(args).map(({ name }) => name);
    return { ...storedIn("options", args), lifetime, serverNames, authorities };
}

type DataInputs = { [Key in keyof SecretArguments]: pulumi.Input<SecretArguments[Key]> };

/** Each argument is an Output of its own, so that a bucket that is not known yet cannot hide a restore from a preview. */
export function dataOf(name: string, args: ClusterArgs, cluster: pulumi.Resource): DataInputs {
    const entries = Object.entries(storedIn("data", args)).map(([key, given]): [string, unknown] => {
        if (!given) return [key, undefined];
        const value = pulumi
            .output({ [key]: given, tls: args.tls })
            .apply((known) => checkedOn(cluster, () => parseArguments(known)[key as keyof ClusterArgs]));
        return [key, marksOf(SCHEMAS[key as keyof ClusterArgs]).secret ? withKeysHidden(value, given) : value];
    });
    return {
        slug: slugOf(name),
        stack: stackLabelOf(pulumi.getProject(), pulumi.getStack()),
        isBackupDeclined: args.backup === false || undefined,
        ...Object.fromEntries(entries),
    };
}
