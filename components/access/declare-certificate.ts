import * as pulumi from "@pulumi/pulumi";
import type { CertificateState } from "../../dynamic-providers/access/client-certificate";
import { signerOf } from "../../etcd/pki/pki";
import type { ClusterHandle } from "../cluster/cluster-handle";
import { declareDynamic, urnOf } from "../dynamic-resource";
import { whenMade } from "../outputs";
import type { DeclaredCertificate } from "./declarations";

/** Without TLS, and with passwords, the certificate and the key are empty. */
export function declareCertificate(
    name: string,
    commonName: pulumi.Input<string | undefined>,
    { tls, hasPasswords, pki, lifetimeMs, keyType, token, membership, declarations, revocations }: ClusterHandle,
    opts: pulumi.CustomResourceOptions,
    given: DeclaredCertificate,
): Record<"cert" | "key", pulumi.Output<string>> {
    if (!tls || hasPasswords)
        return { cert: lifetimeMs.apply(() => ""), key: pulumi.secret(lifetimeMs.apply(() => "")) };
    const ca = pulumi.secret(whenMade(pki, (known) => known && signerOf(known).clientCa));
    const { reissue } = given;
    const declaredAs = declarations.addCertificate(given);
    const ownUrn = opts.parent && urnOf("Certificate", name, opts.parent);
    const { cert, key } = declareDynamic<Pick<CertificateState, "cert" | "key">>(
        "Certificate",
        name,
        { ca, commonName, lifetimeMs, keyType, token, reissue, declaredAs, ownUrn, cert: undefined, key: undefined },
        // It is deleted with the cluster, so a destroy revokes nothing and restarts no member.
        pulumi.mergeOptions(opts, {
            dependsOn: revocations,
            deletedWith: membership,
            additionalSecretOutputs: ["key"],
        } as pulumi.CustomResourceOptions),
    );
    return { cert, key: pulumi.secret(key) };
}
