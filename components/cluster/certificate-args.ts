import type * as pulumi from "@pulumi/pulumi";

export interface CertificatesArgs {
    /**
     * The CAs that members trust. The first signs. A name alone is a CA that the package makes. A CA of your own
     * needs `auth` to be written, or to be on. To rotate, run `pulumi up` with `["initial", "new"]`, `["new", "initial"]` and `["new"]` in
     * turn. Default: `["initial"]`.
     */
    authorities?: (string | OwnAuthorityArgs)[];
    /** Of members' and clients' certificates, such as `"365d"` or `"720h"`. None outlives its CA. Default: `"1095d"`. */
    lifetime?: pulumi.Input<string | undefined>;
    /** More DNS names and IP addresses for the certificate of every member's client port, up to 1,000. Default: none. */
    serverNames?: pulumi.Input<pulumi.Input<string>[] | undefined>;
    /** A new value revokes the cluster's `clientCert` and issues another, as after a leak. A plain value. Default: none. */
    reissueClientCert?: string;
}

/** A CA of your own, for clients and the client port. Members accept every client certificate that it has signed. */
export interface OwnAuthorityArgs {
    name: string;
    /** As PEM. For an intermediate, with every issuer up to the root. */
    cert: pulumi.Input<string>;
    /** RSA, ECDSA or Ed25519, as PEM. It is kept in the stack's state, as a secret. */
    key: pulumi.Input<string>;
    /** Of `key`. Default: none. */
    passphrase?: pulumi.Input<string | undefined>;
}
