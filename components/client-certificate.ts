import * as pulumi from "@pulumi/pulumi";
import { checkUserName } from "../dynamic-providers/access-inputs";
import type { CertificateState } from "../dynamic-providers/client-certificate";
import { signerOf } from "../etcd/pki";
import { refuseUnknownArguments } from "./checks";
import type { Cluster } from "./cluster";
import { handleOf, type ClusterHandle } from "./cluster-handle";
import { declareHosted, whenMade } from "./hosted-resource";
import { checkedInput, checkedOn } from "./refusal";

export interface ClientCertificateArgs {
    cluster: Cluster;
    /** With `auth` on, etcd takes this for the user's name. Default: the resource's name. */
    commonName?: pulumi.Input<string>;
}

/** A certificate of its own for one client. Any `up` renews it in the last third of its life, and it follows a CA rotation. */
export class ClientCertificate extends pulumi.ComponentResource {
    /** As PEM. */
    readonly cert: pulumi.Output<string>;
    /** As PEM, and a secret. */
    readonly key: pulumi.Output<string>;

    constructor(name: string, args: ClientCertificateArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:ClientCertificate", name, {}, opts);
        const handle = checkedOn(this, () => {
            refuseUnknownArguments("ClientCertificate", args, ["cluster", "commonName"]);
            if (!handleOf(args.cluster).tls)
                throw new Error("`cluster` has `tls: false`, and so no CA. Give one with TLS.");
            return handleOf(args.cluster);
        });
        const commonName = checkedInput(this, args.commonName ?? name, (given) => checkUserName("commonName", given));
        ({ cert: this.cert, key: this.key } = declareCertificate(name, commonName, handle, {
            parent: this,
        }));
        this.registerOutputs({ cert: this.cert });
    }
}

/** Both are empty without TLS. */
export function declareCertificate(
    name: string,
    commonName: pulumi.Input<string | undefined>,
    { tls, pki, lifetimeMs }: ClusterHandle,
    opts: pulumi.CustomResourceOptions,
): Record<"cert" | "key", pulumi.Output<string>> {
    if (!tls) return { cert: lifetimeMs.apply(() => ""), key: pulumi.secret(lifetimeMs.apply(() => "")) };
    const ca = pulumi.secret(whenMade(pki, (known) => known && signerOf(known).clientCa));
    const { cert, key } = declareHosted<Pick<CertificateState, "cert" | "key">>(
        "Certificate",
        name,
        { ca, commonName, lifetimeMs, cert: undefined, key: undefined },
        { ...opts, additionalSecretOutputs: ["key"] },
    );
    return { cert, key: pulumi.secret(key) };
}
