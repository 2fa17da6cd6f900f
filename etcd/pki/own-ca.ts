// Reads a CA that the user supplies. Errors say what to do, and never quote a key.
import { createPrivateKey, X509Certificate, type KeyObject } from "node:crypto";
import { Duplex, PassThrough } from "node:stream";
import { connect, createServer } from "node:tls";
import { messageOf } from "../../base/errors";
import { SERVER_NAME, splitCertificates, type KeyPair } from "./pki";
import { algorithmOf, createLeaf } from "./x509";

export interface OwnCa {
    cert: string;
    key: string;
    passphrase?: string;
}

const TRIAL_LIFETIME_MS = 3600_000;

/** Returns the CA's certificate followed by its issuers, and its key as PKCS#8. `path` names the argument in errors. */
export function readOwnCa(given: OwnCa, path: string): KeyPair {
    const certificates = readCertificates(given.cert, path);
    const key = readKey(given, path);
    // A CA that was renewed on the same key can be there twice.
    const [own] = certificates
        .filter((certificate) => certificate.checkPrivateKey(key))
        .sort((a, b) => Date.parse(b.validTo) - Date.parse(a.validTo));
    if (!own) throw new Error(`\`${path}.key\` is not the key of any certificate in \`${path}.cert\`. Give the pair.`);
    if (!own.ca) throw new Error(`\`${path}.cert\` is ${nameOf(own)}, which may not sign certificates. Give a CA's.`);

    const chain = [own];
    for (let last = own; !(last.subject === last.issuer && last.verify(last.publicKey));) {
        const issuer = certificates.find((other) => !chain.includes(other) && last.verify(other.publicKey));
        if (!issuer) {
            throw new Error(
                `\`${path}.cert\` lacks ${oneLine(last.issuer)}, the issuer of ${nameOf(last)}. Append every issuer up to the root.`,
            );
        }
        chain.push((last = issuer));
    }
    return { cert: chain.join(""), key: key.export({ type: "pkcs8", format: "pem" }).toString() };
}

/** Throws unless clients would accept its certificates for these names, given its dates, usages and constraints. */
export async function requireFitToSign(ca: KeyPair, hosts: string[], path: string): Promise<void> {
    const unfit = await refusalOf(ca, []);
    if (unfit !== undefined) {
        throw new Error(`\`${path}\` cannot sign for TLS servers and clients: ${unfit}. Give a CA that can.`);
    }
    if ((await refusalOf(ca, hosts)) === undefined) return;
    for (const host of hosts) {
        const refusal = await refusalOf(ca, [host]);
        if (refusal === undefined) continue;
        const why = host === SERVER_NAME ? "by which the package verifies members" : "which a member needs";
        throw new Error(`\`${path}\` may not sign for the name ${host}, ${why}: ${refusal}. Give a CA that may.`);
    }
}

/** Tries a TLS handshake in memory. As on a member, one certificate acts as both server and client. */
async function refusalOf(ca: KeyPair, hosts: string[]): Promise<string | undefined> {
    const usages = ["serverAuth" as const, "clientAuth" as const];
    const { cert, key } = await createLeaf(ca, { name: "a trial", usages, hosts, lifetimeMs: TRIAL_LIFETIME_MS });
    const [up, down] = [new PassThrough(), new PassThrough()];
    const options = { cert, key, ca: ca.cert, rejectUnauthorized: false };
    try {
        return await new Promise<string | undefined>((resolve, reject) => {
            const server = createServer({ ...options, requestCert: true }, (caller) => {
                caller.on("error", reject);
                const refusal = [client, caller].find(({ authorized }) => !authorized)?.authorizationError;
                resolve(refusal && `verifying it fails with ${messageOf(refusal)}`);
            });
            server.on("tlsClientError", reject).emit("connection", pipeEnd(up, down).on("error", reject));
            const socket = pipeEnd(down, up).on("error", reject);
            const client = connect({ ...options, socket, checkServerIdentity: () => undefined }).on("error", reject);
        });
    } catch (error) {
        return messageOf(error);
    } finally {
        up.end();
        down.end();
    }
}

const pipeEnd = (readable: PassThrough, writable: PassThrough): Duplex => Duplex.from({ readable, writable });

function readCertificates(text: string, path: string): X509Certificate[] {
    const all = splitCertificates(tidy(text));
    if (all.length === 0)
        throw new Error(`\`${path}.cert\` holds no certificate. Give the text of a PEM file, not its path.`);
    try {
        return all.map((pem) => new X509Certificate(pem));
    } catch {
        throw new Error(`\`${path}.cert\` is damaged. Give the whole text of the PEM file.`);
    }
}

function readKey({ key: given, passphrase }: OwnCa, path: string): KeyObject {
    const text = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?-----END [A-Z ]*PRIVATE KEY-----/.exec(tidy(given))?.[0];
    if (!text) throw new Error(`\`${path}.key\` holds no private key. Give the text of a PEM file, not its path.`);
    let key: KeyObject;
    try {
        key = createPrivateKey({ key: text, passphrase: passphrase ?? "" });
    } catch {
        if (!text.includes("ENCRYPTED"))
            throw new Error(`\`${path}.key\` is damaged. Give the whole text of the PEM file.`);
        throw new Error(`\`${path}.key\` is encrypted. Give the \`passphrase\` that opens it.`);
    }
    if (algorithmOf(key)) return key;
    throw new Error(`\`${path}.key\` is of a kind that cannot be used. Give an RSA, ECDSA or Ed25519 key.`);
}

/** Undoes what editors, YAML and environment variables do to PEM. */
function tidy(text: string): string {
    const lines = text.replace(/(\\r)?\\n/g, "\n").split(/\r\n?|\n/);
    const kept = lines.map((line) => line.trim()).filter((line) => line !== "");
    return kept.join("\n").replace(/^DEK-Info:.*$/gm, "$&\n");
}

const oneLine = (name: string): string => `"${name.replaceAll("\n", ", ")}"`;
const nameOf = ({ subject }: X509Certificate): string => oneLine(subject);
