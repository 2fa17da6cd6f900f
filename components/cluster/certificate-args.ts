import type * as pulumi from "@pulumi/pulumi";

export interface CertificatesArgs {
    /**
     * The CAs that members trust. The first signs. A name alone is a CA that the package makes. A CA of your own
     * needs `auth` to be set, or to be on. To rotate, run `pulumi up` with `["initial", "new"]`, `["new", "initial"]`
     * and `["new"]` in turn. Default: `["initial"]`.
     */
    authorities?: (string | OwnAuthorityArgs | OutsideAuthorityArgs)[];
    /** Of members' and clients' keys, and of the CAs that the package makes from now on. A plain value. Default: `"ecdsa-p256"`. */
    keyType?: "ecdsa-p256" | "rsa-2048" | "rsa-3072" | "rsa-4096";
    /** Serial numbers in hex, of client certificates to revoke for good. The members restart one by one. Default: none. */
    revoke?: pulumi.Input<pulumi.Input<string>[] | undefined>;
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
    /** RSA, ECDSA or Ed25519, as PEM. It is kept in the stack's state, as a secret. @secret */
    key: pulumi.Input<string>;
    /** Of `key`. Default: none. @secret */
    passphrase?: pulumi.Input<string | undefined>;
}

/** A CA whose key stays outside the stack. Pass either `vault` or `command`. Members accept every client certificate that it has signed. */
export interface OutsideAuthorityArgs {
    name: string;
    vault?: pulumi.Input<VaultArgs>;
    /**
     * A program and its arguments, run with no shell. It reads a signing request as PEM, and prints the certificate as
     * PEM. `ETCD_CERTIFICATE_SECONDS` has the life that is asked for.
     */
    command?: pulumi.Input<pulumi.Input<string>[]>;
    /** The CA's certificate and its issuers, as PEM. Default: those that the signer sends with its first certificate. */
    cert?: pulumi.Input<string | undefined>;
}

/** A role of Vault's PKI engine. */
export interface VaultArgs {
    /** Such as `"https://vault.example.com:8200"`. */
    address: pulumi.Input<string>;
    role: pulumi.Input<string>;
    /** The engine's path. Default: `"pki"`. */
    mount?: pulumi.Input<string | undefined>;
    /** Default: none. */
    namespace?: pulumi.Input<string | undefined>;
    /** It is kept in the stack's state, as a secret. Default: `VAULT_TOKEN`, or else `~/.vault-token`, which are not stored. @secret */
    token?: pulumi.Input<string | undefined>;
    /** The CA of Vault's own certificate, as PEM. Default: those that Node.js trusts. */
    caCert?: pulumi.Input<string | undefined>;
}
