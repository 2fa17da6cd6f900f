// Compares the TLS files on a node with what its ticket says. It goes by their content, so it needs no stored digest.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { TLS_FILES, trustFiles } from "../../etcd/config/config";
import { splitCertificates, type Pki } from "../../etcd/pki/pki";
import { REVOCATION_FILE } from "../../drivers/tls-files";
import type { NodeState } from "../../drivers/driver";
import type { Revocation } from "../../spec/status";
import type { TicketFile } from "../stored/ticket-file";

export interface TlsDrift {
    /** What is wrong with a file that etcd reads at every handshake. */
    leaves?: string;
    /** What is wrong with a file of trusted CAs, which etcd reads at start. */
    trust?: string;
}

/** Each certificate, and the file of the CAs that may have signed it. */
const LEAVES = [
    [TLS_FILES.server, TLS_FILES.clientCa],
    [TLS_FILES.peerServer, TLS_FILES.peerCa],
    [TLS_FILES.peerClient, TLS_FILES.peerCa],
] as const;

/** `name` is the node's name in the spec, which differs from the ticket's while it is being replaced. */
export function tlsDriftOf(
    { tls = {}, revocations }: Pick<NodeState, "tls" | "revocations">,
    file: TicketFile,
    pki: Pki,
    name: string,
): TlsDrift {
    const issued = issuedTrust(file, pki);
    const trust = [TLS_FILES.clientCa, TLS_FILES.peerCa].map((path) =>
        named(path, faultOfTrust(tls[path], issued?.[path])),
    );
    const names = [name, String(file.config.name), ...pki.authorities.flatMap(({ peerName }) => peerName ?? [])];
    const leaves = LEAVES.map(([path, ca]) => named(path, faultOfLeaf(tls[path], issued?.[ca], names)));
    const list = named(REVOCATION_FILE, faultOfRevocations(revocations, file.ticket.revoked));
    return { trust: trust.find(Boolean), leaves: [...leaves, list].find(Boolean) };
}

/** Why a file that should hold a certificate for one of `names`, and its key, does not. */
export function faultOfLeaf(pem: string | undefined, issuers: string | undefined, names: string[]): string | undefined {
    if (pem === undefined) return "is missing";
    try {
        const certificate = new X509Certificate(pem);
        if (!certificate.checkPrivateKey(createPrivateKey(pem))) return "holds the key of another certificate";
        const isSigned = (issuer: string): boolean => certificate.verify(new X509Certificate(issuer).publicKey);
        if (issuers !== undefined && !splitCertificates(issuers).some(isSigned)) return "is from another CA";
        const { CN = "" } = certificate.toLegacyObject().subject as Partial<Record<string, string>>;
        return names.includes(CN) ? undefined : "is another node's";
    } catch {
        return "is damaged";
    }
}

/** Undefined unless the ticket's CAs are surely ours. A ticket of format 1 may mean another CA by the same name. */
function issuedTrust(
    { ticket: { trusts }, hasFingerprints }: TicketFile,
    pki: Pki,
): Record<string, string> | undefined {
    const authorities = pki.authorities.filter(({ name }) => trusts.includes(name));
    return hasFingerprints && authorities.length === trusts.length ? trustFiles({ authorities }) : undefined;
}

export function faultOfTrust(pem: string | undefined, issued: string | undefined): string | undefined {
    if (pem === undefined) return "is missing";
    const setOf = (text: string): string => splitCertificates(text).sort().join("").replace(/\s/g, "");
    if (setOf(pem) === "") return "is damaged";
    return issued === undefined || setOf(pem) === setOf(issued) ? undefined : "was edited";
}

export function faultOfRevocations(list: NodeState["revocations"], revoked: Revocation[] = []): string | undefined {
    const serialNumbers = revoked.filter(({ kind }) => kind === "certificate");
    if (list === undefined || serialNumbers.length === 0) return undefined;
    if (list === null) return "is missing";
    const hex = Buffer.from(list, "base64").toString("hex");
    return serialNumbers.every(({ id }) => hex.includes(id.toLowerCase())) ? undefined : "lacks a deleted certificate";
}

const named = (path: string, fault: string | undefined): string | undefined => fault && `${path} ${fault}`;
