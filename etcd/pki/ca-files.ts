// Reads certificates and keys in the formats that tools write. Errors name the format, and never quote the text.
import { createPrivateKey, X509Certificate, type KeyObject } from "node:crypto";
import { X509Certificates } from "@peculiar/x509";
import { Diagnosis } from "../../base/diagnosis";

/** One PEM block. Bare base64 counts as a block with no label. */
interface Block {
    label: string;
    der: Buffer;
    /** The cipher and IV of a key in OpenSSL's traditional encryption. */
    dekInfo?: string;
}

const PEM_BLOCK = /-----BEGIN ([A-Z\d #]+)-----([^]*?)(?=-----)(-----END \1-----)?/g;
const CERTIFICATE_LABEL = /^((TRUSTED |X509 )?CERTIFICATE|PKCS7|PKCS #7 SIGNED DATA|CMS|)$/;
const KEY_LABEL = /^((RSA |EC |DSA |ENCRYPTED )?PRIVATE KEY|)$/;
/** In hex: the object id of signed data. */
const PKCS7 = /2a864886f70d010702/;
/** In hex: a sequence that begins with the version 3. */
const PKCS12 = /^30(80|82.{4}|83.{6})020103/;
/** In hex: the object ids of password-based encryption, from PKCS#5 and PKCS#12. */
const ENCRYPTED_KEY = /2a864886f70d01(05|0c01)/;

/** Reads PEM, PKCS#7 and OpenSSL's TRUSTED CERTIFICATE, and any of these or DER in base64. `path` names the argument. */
export function readCertificates(text: string, path: string): X509Certificate[] {
    const blocks = blocksOf(text, path).filter(({ label }) => CERTIFICATE_LABEL.test(label));
    if (blocks.length === 0) throw wrongFormat(text, path, "certificate");
    const all = blocks.flatMap(({ der }) => certificatesIn(der, path));
    return [...new Map(all.map((certificate) => [certificate.fingerprint256, certificate])).values()];
}

/** The content decides, since Windows labels a PKCS#7 bundle as a CERTIFICATE. */
function certificatesIn(der: Buffer, path: string): X509Certificate[] {
    const isBundle = PKCS7.test(der.toString("hex", 0, 20));
    try {
        const all = isBundle ? Array.from(new X509Certificates(der), ({ rawData }) => Buffer.from(rawData)) : [der];
        return all.map((one) => new X509Certificate(one));
    } catch {
        if (!isBundle) throw damaged(path, "certificate");
        // The parser stops at about a hundred certificates.
        throw formatError(
            `\`${path}\` is a PKCS#7 bundle that is damaged or too large. Pass what \`openssl pkcs7 -print_certs -in FILE\` prints.`,
        );
    }
}

/** Reads PKCS#8, PKCS#1 and SEC1, as PEM, or as PEM or DER in base64. */
export function readKey(text: string, passphrase: string | undefined, path: string): KeyObject {
    const block = blocksOf(text, path).find(({ label }) => KEY_LABEL.test(label));
    if (!block) throw wrongFormat(text, path, "private key");
    const labels = block.label ? [block.label] : ["", "ENCRYPTED ", "RSA ", "EC "].map((kind) => `${kind}PRIVATE KEY`);
    for (const label of labels) {
        try {
            return createPrivateKey({ key: pemOf({ ...block, label }), passphrase: passphrase ?? "" });
        } catch {
            continue;
        }
    }
    if (!block.dekInfo && !ENCRYPTED_KEY.test(block.der.toString("hex", 0, 20))) throw damaged(path, "private key");
    const cause = passphrase === undefined ? "has no `passphrase`" : "its `passphrase` does not open it";
    throw new Error(`\`${path}\` is encrypted, and ${cause}. Pass the \`passphrase\` that it was encrypted with.`);
}

function pemOf({ label, der, dekInfo }: Block): string {
    const headers = dekInfo ? `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${dekInfo}\n\n` : "";
    const body = der.toString("base64").replace(/.{1,64}/g, "$&\n");
    return `-----BEGIN ${label}-----\n${headers}${body}-----END ${label}-----\n`;
}

function blocksOf(given: string, path: string): Block[] {
    const text = unwrapped(given);
    if (typeof text !== "string") {
        if (!PKCS12.test(text.toString("hex", 0, 8))) return [{ label: "", der: text }];
        throw formatError(
            `\`${path}\` is a PKCS#12 file (.p12 or .pfx). Convert it with \`openssl pkcs12 -in FILE -nodes\`, and pass what that prints as both \`cert\` and \`key\`.`,
        );
    }
    return [...text.matchAll(PEM_BLOCK)].flatMap(([, label = "", body = "", end]) => {
        const [headers = "", dekInfo] = /Proc-Type:\s*4,ENCRYPTED\s+DEK-Info:\s*(\S+)/.exec(body) ?? [];
        return end ? { label, dekInfo, der: Buffer.from(body.replace(headers, ""), "base64") } : [];
    });
}

/** Undoes what JSON, environment variables and Kubernetes Secrets do to a file. Returns bytes for DER. */
function unwrapped(given: string): string | Buffer {
    const text = given.replace(/\\[rn]/g, "\n");
    if (text.includes("-----") || !/^[\w+/=\s-]{60,}$/.test(text)) return text;
    const bytes = Buffer.from(text, "base64");
    if (bytes.includes("-----BEGIN ")) return unwrapped(bytes.toString());
    return bytes[0] === 0x30 ? bytes : text;
}

type Content = "certificate" | "private key";

function wrongFormat(given: string, path: string, wanted: Content): Diagnosis {
    const text = unwrapped(given).toString();
    const refuse = (what: string): Diagnosis => formatError(`\`${path}\` ${what}.`);
    const labels = new Set(blocksOf(given, path).map(({ label }) => label));
    if (text.trim() === "") return refuse(`is empty. Pass the CA's ${wanted} as PEM`);
    if (labels.has("OPENSSH PRIVATE KEY") && wanted === "private key")
        return refuse("is in OpenSSH's format. Convert a copy with `ssh-keygen -p -m PKCS8 -f FILE`, and pass that");
    if (labels.size > 0) {
        const found = [...labels].slice(0, 3).map((label) => `a PEM block of the type ${label.toLowerCase()}`);
        return refuse(`holds no ${wanted}, only ${found.join(" and ")}. Pass the CA's ${wanted}`);
    }
    if (text.includes("-----")) return damaged(path, wanted);
    if (text.includes("-\0-\0-\0")) return refuse("is UTF-16 that was read as UTF-8. Save the file as UTF-8");
    if (/[^\P{Cc}\s]|\uFFFD/u.test(text))
        return refuse("is binary, such as a DER file, and was read as text. Pass the file in base64");
    return refuse(`holds no ${wanted}. Pass the text of a PEM file, not its path`);
}

function damaged(path: string, wanted: Content): Diagnosis {
    return formatError(`\`${path}\` is damaged, or is no ${wanted}. Pass the whole text of the PEM file.`);
}

const formatError = (message: string): Diagnosis => new Diagnosis("ca-format", message);
