// Judges a CA's certificates by the rules of Go's crypto/x509, which etcd and etcdctl use. OpenSSL's rules differ.
import type { X509Certificate } from "node:crypto";
import { AsnConvert } from "@peculiar/asn1-schema";
import * as asn1 from "@peculiar/asn1-x509";

/** Go's limit. Without one, CAs that have all signed each other would give more paths than can be tried. */
const MAX_SIGNATURE_CHECKS = 100;
const CURVES = ["secp224r1", "prime256v1", "secp384r1", "secp521r1"];
/** MD2, MD5 and SHA-1, with RSA, ECDSA or DSA. */
const WEAK_SIGNATURE =
    /^(1\.2\.840\.113549\.1\.1\.[245]|1\.3\.14\.3\.2\.29|1\.2\.840\.10045\.4\.1|1\.2\.840\.10040\.4\.3)$/;
/** Go cannot use a certificate with any other critical extension. */
const KNOWN_EXTENSION = /^2\.5\.29\.(15|17|19|30|31|32|33|36|37|54)$/;
const NEVER_CRITICAL = [
    asn1.id_ce_subjectKeyIdentifier,
    asn1.id_ce_authorityKeyIdentifier,
    asn1.id_pe_authorityInfoAccess,
];

/** What is wrong with a certificate, as the end of a sentence about it. */
export interface Flaw {
    certificate: X509Certificate;
    reason: string;
    /** etcd and etcdctl refuse a whole file of CAs that holds such a certificate. */
    isUnreadable?: boolean;
}

export interface Chain {
    /** The CA first. Empty if the CA itself has a flaw. */
    certificates: X509Certificate[];
    /** Why it stops short of a root, if the next certificate is there. */
    flaw?: Flaw;
}

/**
 * The best path from one of `own` through `all`: one that reaches a root, then the longest-lived, then the shortest.
 * Go trusts any certificate that it is given, so a path that stops short of a root is usable too.
 */
export function bestChain(own: X509Certificate[], all: X509Certificate[]): Chain {
    let checks = 0;
    const extend = (below: X509Certificate[], next: X509Certificate): Chain[] => {
        const flaw = flawOf(next, below);
        if (flaw) return [{ certificates: below, flaw }];
        const certificates = [...below, next];
        const issuers = (isRoot(next) ? [] : all).filter(
            (other) =>
                other.subject === next.issuer &&
                !certificates.includes(other) &&
                checks++ < MAX_SIGNATURE_CHECKS &&
                next.verify(other.publicKey),
        );
        return issuers.length === 0 ? [{ certificates }] : issuers.flatMap((issuer) => extend(certificates, issuer));
    };
    const [best = { certificates: [] }] = own
        .flatMap((certificate) => extend([], certificate))
        .sort((a, b) => rankOf(b) - rankOf(a) || endOf(b) - endOf(a) || a.certificates.length - b.certificates.length);
    return best;
}

function rankOf({ certificates, flaw }: Chain): number {
    if (certificates.length === 0) return 0;
    return certificates.some(isRoot) ? 3 : flaw?.isUnreadable ? 1 : 2;
}

const endOf = ({ certificates }: Chain): number =>
    Math.min(Number.MAX_SAFE_INTEGER, ...certificates.map(({ validTo }) => Date.parse(validTo)));

export const isRoot = (certificate: X509Certificate): boolean =>
    certificate.subject === certificate.issuer && certificate.verify(certificate.publicKey);

const parsed = ({ raw }: X509Certificate): asn1.TBSCertificate =>
    AsnConvert.parse(raw, asn1.Certificate).tbsCertificate;

function flawOf(certificate: X509Certificate, below: X509Certificate[]): Flaw | undefined {
    const fields = parsed(certificate);
    const unreadable = whyUnreadable(certificate, fields);
    if (unreadable)
        return { certificate, reason: `${unreadable}, so etcd and etcdctl cannot read it`, isUnreadable: true };
    const reason = whyNoIssuer(certificate, fields, below);
    return reason === undefined ? undefined : { certificate, reason };
}

function whyUnreadable({ serialNumber, publicKey }: X509Certificate, fields: asn1.TBSCertificate): string | undefined {
    if (serialNumber.startsWith("-")) return "has a negative serial number";
    if (publicKey.asymmetricKeyType === "ec") {
        const curve = publicKey.asymmetricKeyDetails?.namedCurve;
        // A named curve is an object id, whose tag is 6.
        const [tag] = new Uint8Array(fields.subjectPublicKeyInfo.algorithm.parameters ?? new ArrayBuffer(0));
        if (tag !== 6) return "spells out its curve's parameters in place of its name";
        if (!CURVES.includes(curve ?? "")) return `has a key on the curve ${curve ?? "?"}`;
    }
    const names = [...fields.subject, ...fields.issuer].flatMap((set) => [...set]);
    if (names.some(({ value }) => /[^A-Za-z\d '()+,./:=?*&-]/.test(value.printableString ?? "")))
        return "has a name with a character that a PrintableString may not hold";
    const extensions = Array.from(fields.extensions ?? new asn1.Extensions());
    if (new Set(extensions.map(({ extnID }) => extnID)).size < extensions.length) return "has an extension twice";
    const marked = extensions.find(({ extnID, critical }) => critical && NEVER_CRITICAL.includes(extnID));
    return marked && `marks the extension ${marked.extnID} as critical`;
}

/** `below` is the path so far, whose last certificate this one has signed. */
function whyNoIssuer(
    certificate: X509Certificate,
    { version, extensions = new asn1.Extensions() }: asn1.TBSCertificate,
    below: X509Certificate[],
): string | undefined {
    // Version 1 has no extensions, so it cannot say that it is a CA.
    if (!certificate.ca && !(version < asn1.Version.v3 && isRoot(certificate))) return "may not sign certificates";
    const [from, to] = [new Date(certificate.validFrom), new Date(certificate.validTo)];
    if (Date.now() > to.getTime()) return `expired at ${to.toISOString()}`;
    if (Date.now() < from.getTime()) return `is not valid until ${from.toISOString()}`;
    const unknown = extensions.find((extension) => extension.critical && !isUnderstood(extension));
    if (unknown) return `has the critical extension ${unknown.extnID} in a form that etcd does not understand`;

    const signed = below.at(-1);
    if (signed && WEAK_SIGNATURE.test(parsed(signed).signature.algorithm))
        return "has signed with SHA-1 or MD5, which etcd does not accept";
    const basic = extensions.find(({ extnID }) => extnID === asn1.id_ce_basicConstraints);
    const limit = basic && AsnConvert.parse(basic.extnValue, asn1.BasicConstraints).pathLenConstraint;
    return limit !== undefined && below.length > limit ? `allows only ${limit} CAs below it` : undefined;
}

function isUnderstood({ extnID, extnValue }: asn1.Extension): boolean {
    if (extnID !== asn1.id_ce_nameConstraints) return KNOWN_EXTENSION.test(extnID);
    const { permittedSubtrees, excludedSubtrees } = AsnConvert.parse(extnValue, asn1.NameConstraints);
    return [permittedSubtrees, excludedSubtrees]
        .flatMap((subtrees) => (subtrees ? [...subtrees] : []))
        .every(
            ({ base }) =>
                (base.dNSName ?? base.iPAddress ?? base.rfc822Name ?? base.uniformResourceIdentifier) !== undefined,
        );
}
