// Reads a CA that the user supplies. Errors say what to do, and never quote a key.
import { X509Certificate } from "node:crypto";
import { Duplex, PassThrough } from "node:stream";
import { connect, createSecureContext, createServer, type TlsOptions } from "node:tls";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { readCertificates, readKey } from "./ca-files";
import { bestChain, isRoot } from "./chain";
import { quoted, SERVER_NAME, splitCertificates, trusting, type KeyPair } from "./pki";
import { algorithmOf, createLeaf } from "./x509";

export interface OwnCa {
    cert: string;
    key: string;
    passphrase?: string;
}

const TRIAL_LIFETIME_MS = 3600_000;

/** Returns the CA's certificate followed by its issuers, and its key as PKCS#8. `path` names the argument in errors. */
export function readOwnCa(given: OwnCa, path: string, warn?: (line: string) => void): KeyPair {
    const all = readCertificates(given.cert, `${path}.cert`);
    const key = readKey(given.key, given.passphrase, `${path}.key`);
    if (!algorithmOf(key)) {
        const kind = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? "unknown";
        throw unfit(
            `\`${path}.key\` is of the kind ${kind}. Pass a CA with an RSA, ECDSA (P-256, P-384, P-521) or Ed25519 key.`,
        );
    }
    // A CA that was renewed or cross-signed can be there more than once.
    const own = all.filter((certificate) => certificate.checkPrivateKey(key));
    if (own.length === 0) {
        const names = all.slice(0, 3).map(({ subject }) => quoted(subject));
        throw new Error(
            `\`${path}.key\` is not the key of any certificate in \`${path}.cert\`, which holds ${names.join(", ")}${all.length > 3 ? " and more" : ""}. ` +
                "Pass the CA's certificate together with its own key.",
        );
    }

    const { certificates, flaw } = bestChain(own, all);
    const last = certificates.at(-1);
    const what = flaw && `\`${path}.cert\` holds ${quoted(flaw.certificate.subject)}, which ${flaw.reason}.`;
    if (!last) throw unfit(`${what ?? ""} Pass a CA's certificate that etcd can use.`);
    if (flaw?.isUnreadable) throw unfit(`${what ?? ""} Pass a corrected certificate in its place, or leave it out.`);
    if (!isRoot(last)) {
        warn?.(
            `${what ?? `\`${path}.cert\` lacks ${quoted(last.issuer)}.`} So the chain in \`caCert\` ends at ${quoted(last.subject)}, which is no root. ` +
                "etcd and Go clients accept that, but many other clients need every issuer up to a valid root.",
        );
    }
    return { cert: certificates.join(""), key: key.export({ type: "pkcs8", format: "pem" }).toString() };
}

/** Whether `given` holds this CA with its whole chain. It judges nothing, so a CA that has expired still counts. */
export function holdsCa(given: OwnCa, stored: Pick<KeyPair, "cert">): boolean {
    const chain = splitCertificates(stored.cert).map((pem) => new X509Certificate(pem));
    try {
        const held = readCertificates(given.cert, "cert").map(({ fingerprint256 }) => fingerprint256);
        const isItsKey = chain[0]?.checkPrivateKey(readKey(given.key, given.passphrase, "key")) === true;
        return isItsKey && chain.every(({ fingerprint256 }) => held.includes(fingerprint256));
    } catch {
        return false;
    }
}

/** Throws unless clients would accept its certificates for these names, given its dates, usages and constraints. */
export async function requireFitToSign(ca: KeyPair, hosts: string[], path: string): Promise<void> {
    const reason = await refusalOf(ca, []);
    if (reason !== undefined)
        throw unfit(
            `\`${path}\` cannot sign for TLS servers and clients: ${reason}. Pass a CA that can sign for both.`,
        );
    if (hosts.length === 0 || (await refusalOf(ca, hosts)) === undefined) return;
    for (const host of hosts) {
        const refusal = await refusalOf(ca, [host]);
        if (refusal === undefined) continue;
        const why = host === SERVER_NAME ? "by which the package verifies members" : "which a member needs";
        throw new Diagnosis(
            "ca-forbids-name",
            `\`${path}\` may not sign for the name ${host}, ${why}: ${refusal}. Pass a CA whose name constraints permit ${host}.`,
        );
    }
}

/** Tries a TLS handshake in memory. As on a member, one certificate acts as both server and client. */
async function refusalOf(ca: KeyPair, hosts: string[]): Promise<string | undefined> {
    const usages = ["serverAuth" as const, "clientAuth" as const];
    const { cert, key } = await createLeaf(ca, { name: "a trial", usages, hosts, lifetimeMs: TRIAL_LIFETIME_MS });
    const [up, down] = [new PassThrough(), new PassThrough()];
    try {
        return await new Promise<string | undefined>((resolve, reject) => {
            // Trust only the top of the chain, so that the constraints of every issuer count.
            const secureContext = createSecureContext({
                cert,
                key,
                ...trusting(splitCertificates(ca.cert).at(-1) ?? ""),
            });
            const options = { secureContext, rejectUnauthorized: false };
            // A server ignores `secureContext` and `allowPartialTrustChain` among its own options.
            const SNICallback: TlsOptions["SNICallback"] = (_name, use) => {
                use(null, secureContext);
            };
            const server = createServer({ ...options, SNICallback, requestCert: true }, (caller) => {
                caller.on("error", reject);
                const refusal = [client, caller].find(({ authorized }) => !authorized)?.authorizationError;
                resolve(refusal && `verifying a trial certificate fails with ${messageOf(refusal)}`);
            });
            server.on("tlsClientError", reject).emit("connection", pipeEnd(up, down).on("error", reject));
            const socket = pipeEnd(down, up).on("error", reject);
            const client = connect({
                ...options,
                socket,
                servername: SERVER_NAME,
                checkServerIdentity: () => undefined,
            });
            client.on("error", reject);
        });
    } catch (error) {
        return messageOf(error);
    } finally {
        up.end();
        down.end();
    }
}

const pipeEnd = (readable: PassThrough, writable: PassThrough): Duplex => Duplex.from({ readable, writable });
const unfit = (message: string): Diagnosis => new Diagnosis("ca-unfit", message);
