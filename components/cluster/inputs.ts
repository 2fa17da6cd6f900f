// Turns a Cluster's arguments into the inputs of its resources, as the schema marks them.
import * as pulumi from "@pulumi/pulumi";
import { stackLabelOf } from "../../backups/names";
import { FIRST_AUTHORITY } from "../../etcd/pki/pki";
import { NAMES, parseArguments, storedIn, type SecretArguments } from "../../spec/arguments";
import { marksOf, refuseUnknownArguments } from "../../spec/checks";
import { checkLogin } from "../../spec/parts/login";
import { ARGUMENTS } from "../../spec/schema";
import { slugOf } from "../names";
import { providerLogin } from "../platforms/kubernetes/login";
import { checkedOn } from "../refusal";
import { plainArguments } from "../plain-data";
import type { ClusterArgs } from "./args";
import type { OutsideAuthorityArgs, OwnAuthorityArgs } from "./certificate-args";
import type { AdoptArgs } from "./data-args";
import { withKeysHidden } from "./secrets";

/** The compiler stops here if ClusterArgs has an argument that the schema lacks. */
const SCHEMAS: Pick<typeof ARGUMENTS, keyof ClusterArgs> = ARGUMENTS;

/** Checks the plain values. Outputs are checked once they are known, by the Release resource or by `dataOf`. */
export function checkClusterArgs(args: ClusterArgs): void {
    refuseUnknownArguments("Cluster", args, NAMES);
    checkLogin(parseArguments(plainArguments(args, NAMES)));
}

export function authoritiesOf({
    certificates,
}: ClusterArgs): ({ name: string } | OwnAuthorityArgs | OutsideAuthorityArgs)[] {
    return (certificates?.authorities ?? [FIRST_AUTHORITY]).map((name) => (typeof name === "string" ? { name } : name));
}

/** The `options` input of the Release resource. */
export function optionsOf(args: ClusterArgs): pulumi.Inputs {
    const { lifetime, serverNames, keyType, revoke } = args.certificates ?? {};
    const authorities = authoritiesOf(args).map(({ name }) => name);
    return { ...storedIn("options", args), lifetime, serverNames, keyType, revoke, authorities };
}

type DataInputs = { [Key in keyof SecretArguments]: pulumi.Input<SecretArguments[Key]> };

/** Each argument is an Output of its own, so that a bucket that is not known yet cannot hide a restore from a preview. */
export function dataOf(name: string, args: ClusterArgs, cluster: pulumi.Resource): DataInputs {
    const entries = Object.entries(storedIn("data", { ...args, adopt: withKubernetesLogin(args.adopt, cluster) })).map(
        ([key, given]): [string, unknown] => {
            if (!given) return [key, undefined];
            const value = pulumi
                .output({ [key]: given, tls: args.tls })
                .apply((known) => checkedOn(cluster, () => parseArguments(known)[key as keyof ClusterArgs]));
            return [key, marksOf(SCHEMAS[key as keyof ClusterArgs]).secret ? withKeysHidden(value, given) : value];
        },
    );
    return {
        slug: slugOf(name),
        stack: stackLabelOf(pulumi.getProject(), pulumi.getStack()),
        isBackupDeclined: args.backup === false || undefined,
        ...Object.fromEntries(entries),
    };
}

/** The old pods are reached with the login of the Cluster's Kubernetes provider. */
function withKubernetesLogin(adopt: AdoptArgs | undefined, cluster: pulumi.Resource): unknown {
    const kubernetes = adopt?.through?.kubernetes;
    if (!kubernetes) return adopt;
    const { kubeconfig, context, cluster: name } = checkedOn(cluster, () => providerLogin(cluster));
    return { ...adopt, through: { kubernetes: { kubeconfig, context, cluster: name, ...kubernetes } } };
}

/** Checks the outside signers' Outputs once they are known, and spells them one way. Pki checks the other CAs. */
export function checkedSigners(authorities: ReturnType<typeof authoritiesOf>, cluster: pulumi.Resource): unknown[] {
    return authorities.map((authority) => {
        if (!("vault" in authority || "command" in authority)) return authority;
        const parsed = (given: unknown): unknown =>
            parseArguments({ certificates: { authorities: [given] } }).certificates?.authorities?.[0];
        return pulumi.output(authority).apply((given) => checkedOn(cluster, () => parsed(given)));
    });
}
