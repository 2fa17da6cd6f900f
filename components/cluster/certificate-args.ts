import type * as pulumi from "@pulumi/pulumi";
import { FIRST_AUTHORITY } from "../../etcd/pki/pki";
import { fields, isRecord, listOf, plainPart, requirePlain, secretText, text, type Check } from "../checks";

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

const checkName = text(/^\w[\w.-]{0,62}$/, "a name of letters, digits, dots and dashes");
const checkOwn = fields({ name: checkName, cert: secretText, key: secretText, passphrase: secretText }, [
    "name",
    "cert",
    "key",
]);
const checkAuthority: Check = (value, path) => {
    if (Array.isArray(value)) throw new Error(`\`${path}\` is a list. Give a name, or \`{ name, cert, key }\`.`);
    if (typeof value === "string" && value.includes("-----")) {
        throw new Error(`\`${path}\` is PEM. Give \`{ name, cert, key }\`.`);
    }
    (typeof value === "string" ? checkName : checkOwn)(value, path);
};
const checkedByRelease: Check = () => undefined;
const checkShape = fields({
    authorities: listOf(checkAuthority),
    lifetime: checkedByRelease,
    serverNames: checkedByRelease,
    reissueClientCert: checkedByRelease,
});

export const checkReissue: Check = (value, path) => {
    requirePlain({ [path]: value });
    text(/^\P{Cc}{1,100}$/u, 'a short name for the occasion, such as "leak-1"')(value, path);
};

/** Checks what is plain, and returns the authorities in one spelling. */
export function authoritiesIn(args: CertificatesArgs | undefined): ({ name: string } | OwnAuthorityArgs)[] {
    requirePlain({ certificates: args, "certificates.authorities": args?.authorities });
    // The usual messages would quote a key.
    const [whole, list]: unknown[] = [args ?? {}, args?.authorities ?? []];
    if (!isRecord(whole)) throw new Error("`certificates` is not an object. Give one, with `authorities`.");
    if (!Array.isArray(list)) throw new Error("`certificates.authorities` is not a list. Put it in one.");
    checkShape(plainPart(args), "certificates");
    checkReissue(args?.reissueClientCert, "certificates.reissueClientCert");
    const all = (args?.authorities ?? [FIRST_AUTHORITY]).map((name) => (typeof name === "string" ? { name } : name));
    if (all.length === 0)
        throw new Error(`\`certificates.authorities\` is empty. Give at least one, such as "${FIRST_AUTHORITY}".`);
    for (const [index, { name }] of all.entries()) {
        requirePlain({ [`certificates.authorities[${index}].name`]: name });
        if (all.findIndex((other) => other.name === name) < index)
            throw new Error(`\`certificates.authorities\` has two called "${name}". Give each its own name.`);
    }
    return all;
}
