// Gets certificates from a CA whose key we never see. Our own keys stay here, and whatever comes back is checked.
import { KeyObject, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { messageOf } from "../../base/errors";
import { readCertificates } from "./ca-files";
import { bestChain, isRoot } from "./chain";
import {
    CHAIN_END_MARGIN_MS,
    lifeOfChain,
    quoted,
    SERVER_NAME,
    splitCertificates,
    type Ca,
    type KeyType,
    type OutsideSigner,
    renewalTimeOf,
} from "./pki";
import { SignerFault } from "./signer-fault";
import { askSigner } from "./signers";
import { algorithmFor, createKeys, extensionsOf, pemOf, subjectOf, type Leaf, type LeafRequest } from "./x509";

const USAGES = { serverAuth: "1.3.6.1.5.5.7.3.1", clientAuth: "1.3.6.1.5.5.7.3.2" };

/** Asks for all that a member's certificate needs, and is of no use to anyone, since its key is thrown away. */
const TRIAL: LeafRequest = {
    name: "trial",
    usages: ["serverAuth", "clientAuth"],
    hosts: [SERVER_NAME],
    lifetimeMs: 300_000,
};

export async function leafFrom(signer: OutsideSigner, caCert: string, request: LeafRequest): Promise<Leaf> {
    const chainEnd = lifeOfChain(caCert).to;
    // Vault refuses a certificate that would outlive its CA, by its own clock.
    const lifetimeMs = Math.min(request.lifetimeMs, chainEnd - Date.now() - CHAIN_END_MARGIN_MS / 2);
    const { leaf, key } = await sign(signer, { ...request, lifetimeMs });
    const chain = splitCertificates(caCert).map((pem) => new X509Certificate(pem));
    if (!chain.slice(0, 1).some(({ publicKey }) => leaf.verify(publicKey))) {
        const reason = `now signs as ${quoted(leaf.issuer)}, with another key than the members trust. List that CA under a new name, and rotate to it`;
        throw new SignerFault(signer, reason);
    }
    const expiresAt = Date.parse(leaf.validTo);
    const isLongest = expiresAt > chainEnd - CHAIN_END_MARGIN_MS;
    return {
        cert: [leaf, ...chain.filter((issuer) => !isRoot(issuer))].join(""),
        key,
        validity: { expiresAt, renewAt: isLongest ? undefined : renewalTimeOf(Date.now(), expiresAt) },
    };
}

/** Undefined if the CA signs now, or if we hold its key. */
export async function faultOfSigner({ cert, signer }: Ca, keyType?: KeyType): Promise<string | undefined> {
    return signer && leafFrom(signer, cert, { ...TRIAL, keyType }).then(() => undefined, messageOf);
}

/** Learns which CA the signer is, from a trial certificate. `known` are certificates that the user has passed. */
export async function meetSigner(signer: OutsideSigner, known: X509Certificate[], keyType?: KeyType): Promise<Ca> {
    const { leaf, others } = await sign(signer, { ...TRIAL, keyType });
    // What the user has passed is a pin, so then the signer's word does not count.
    const issuers = (known.length > 0 ? known : others).filter(({ publicKey }) => leaf.verify(publicKey));
    const { certificates, flaw } =
        issuers.length > 0 ? bestChain(issuers, [...known, ...others]) : { certificates: [] };
    if (certificates.length > 0) return { cert: certificates.join(""), signer };
    const why = flaw ? `which ${flaw.reason}` : "whose certificate is missing. Pass it as the authority's `cert`";
    throw new SignerFault(signer, `signs as ${quoted(leaf.issuer)}, ${why}`);
}

async function sign(
    signer: OutsideSigner,
    request: LeafRequest,
): Promise<{ leaf: X509Certificate; others: X509Certificate[]; key: string }> {
    const { name, keyType, lifetimeMs } = request;
    const keys = await createKeys(keyType);
    const csr = await x509.Pkcs10CertificateRequestGenerator.create({
        name: subjectOf(name),
        keys,
        signingAlgorithm: algorithmFor(keyType),
        extensions: extensionsOf(request),
    });
    const seconds = Math.max(1, Math.floor(lifetimeMs / 1000));
    const reply = await askSigner(signer, { csr: `${csr.toString("pem")}\n`, name, seconds });
    const all = splitCertificates(reply).length > 0 ? readCertificates(reply, "the signer's answer") : [];
    const leaf = all.find((certificate) => certificate.checkPrivateKey(KeyObject.from(keys.privateKey)));
    if (!leaf) throw new SignerFault(signer, "has returned no PEM certificate for the key in the request");
    const fault = faultOf(leaf, request);
    if (fault) throw new SignerFault(signer, `has returned a certificate that ${fault}`);
    return { leaf, others: all.filter((other) => other !== leaf), key: pemOf(keys.privateKey) };
}

function faultOf(leaf: X509Certificate, { name, usages, hosts = [] }: LeafRequest): string | false | undefined {
    const { CN = "" } = (leaf.toLegacyObject().subject as Partial<Record<string, string>> | undefined) ?? {};
    if (CN !== name) return `has the common name ${quoted(CN)}, where the request has ${quoted(name)}`;
    // A client's key would then sign certificates for any user.
    if (leaf.ca) return "is a CA";
    const names = leaf.subjectAltName?.toLowerCase().split(", ") ?? [];
    const lost = hosts.find((host) =>
        isIP(host) ? !leaf.checkIP(host) : !names.includes(`dns:${host.toLowerCase()}`),
    );
    if (lost)
        return `lacks the name ${lost}. Have it copy the request's names, as openssl does with -copy_extensions copy`;
    // Node calls the extended usages `keyUsage`. A certificate with none is good for all.
    const allowed = leaf.keyUsage as string[] | undefined;
    const barred = usages.find((usage) => allowed && !allowed.includes(USAGES[usage]));
    if (barred) return `lacks the extended key usage ${barred}`;
    return Date.parse(leaf.validTo) <= Date.now() && `has expired at ${leaf.validTo}`;
}
