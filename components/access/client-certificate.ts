import * as pulumi from "@pulumi/pulumi";
import { optional, parse, refuseUnknownArguments } from "../../spec/checks";
import { commonName as anyName } from "../../spec/parts/access";
import { reissue } from "../../spec/parts/certificates";
import type { Cluster } from "../cluster/cluster";
import { handleOf } from "../cluster/cluster-handle";
import { checkedInput, checkedOn } from "../refusal";
import { plainPart } from "../plain-data";
import type { DeclaredCertificate } from "./declarations";
import { declareCertificate } from "./declare-certificate";

export interface ClientCertificateArgs {
    cluster: Cluster;
    /**
     * With `auth` on, etcd takes this for the user's name. `""` names no user, for a client that logs in by password:
     * etcd's HTTP gateway takes no other kind. Default: the resource's name.
     */
    commonName?: pulumi.Input<string>;
    /** A new value revokes the certificate and issues another, as after a leak. A plain value. Default: none. */
    reissue?: string;
}

/** A certificate of its own for one client. Any `up` renews it in the last third of its life, and it follows a CA rotation. Deleting it revokes it. */
export class ClientCertificate extends pulumi.ComponentResource {
    /** As PEM. */
    readonly cert: pulumi.Output<string>;
    /** As PEM, and a secret. @secret */
    readonly key: pulumi.Output<string>;

    constructor(name: string, args: ClientCertificateArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:ClientCertificate", name, {}, opts);
        const handle = checkedOn(this, () => {
            refuseUnknownArguments("ClientCertificate", args, ["cluster", "commonName", "reissue"]);
            parse(optional(reissue), plainPart(args.reissue), "reissue");
            if (!handleOf(args.cluster).tls)
                throw new Error("`cluster` has `tls: false`, so it has no CA to sign with. Pass a Cluster with TLS.");
            if (handleOf(args.cluster).hasPasswords)
                throw new Error(
                    '`cluster` has `login: "password"`, so it asks for no certificate. Declare a User with a `password`.',
                );
            return handleOf(args.cluster);
        });
        const commonName = checkedInput(this, anyName, args.commonName ?? name, "commonName");
        const given: DeclaredCertificate = { ...args, names: [name, ...(opts.aliases ?? []).flatMap(nameIn)] };
        ({ cert: this.cert, key: this.key } = declareCertificate(name, commonName, handle, { parent: this }, given));
        // The child has the certificate, and a second copy would only make the state larger.
        this.registerOutputs();
    }
}

export function nameIn(alias: pulumi.Input<pulumi.URN | pulumi.Alias>): string[] {
    const name: unknown = typeof alias === "string" ? alias.split("::").at(-1) : Reflect.get(alias, "name");
    return typeof name === "string" ? [name] : [];
}
