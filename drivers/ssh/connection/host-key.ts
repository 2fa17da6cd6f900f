// sshpk and ssh2 each parse one clean key. Neither finds keys in known_hosts lines, nor accepts a fingerprint among them.
import { hash } from "node:crypto";
import { utils, type ServerHostKeyAlgorithm } from "ssh2";

const PUBLIC_KEY = /(?:^|\s)(ssh-ed25519|ecdsa-sha2-nistp(?:256|384|521)|ssh-rsa)\s+(AAAA[\w+/]+={0,2})/;
const FINGERPRINT = /SHA256:[\w+/]{43}/;

export function fingerprintOf(key: Buffer): string {
    return `SHA256:${hash("sha256", key, "base64").replace(/=+$/, "")}`;
}

/** In the format of a `.pub` file. Empty for a malformed key, on which the handshake then fails. */
export function formatHostKey(key: Buffer): string {
    const parsed = utils.parseKey(key);
    return parsed instanceof Error ? "" : `${parsed.type} ${key.toString("base64")}`;
}

const isCommentOrMarked = (line: string): boolean => /^\s*[#@]/.test(line);

/** Whether this line holds a public key of a kind that we can check. */
export const hasHostKey = (line: string): boolean => !isCommentOrMarked(line) && PUBLIC_KEY.test(line);

/** Takes `.pub` files, known_hosts lines, and what `ssh-keyscan` and `ssh-keygen -l` print. */
export function parseHostKeys(text: string): { fingerprints: string[]; algorithms?: ServerHostKeyAlgorithm[] } {
    const lines = text.split(/[\r\n]+/).filter((line) => !isCommentOrMarked(line));
    const keys = lines.flatMap((line) => {
        const [, type, blob = ""] = PUBLIC_KEY.exec(line) ?? [];
        return type ? [{ type, fingerprint: fingerprintOf(Buffer.from(blob, "base64")) }] : [];
    });
    const bare = lines.flatMap((line) => FINGERPRINT.exec(line) ?? []);
    if (keys.length + bare.length === 0) {
        throw new Error(
            '`hostKey` holds no key. Pass a public key such as "ssh-ed25519 AAAA…", or a fingerprint such as "SHA256:…".',
        );
    }
    // A host has a key of each type, and shows the one that we ask for.
    const algorithms = keys.flatMap(({ type }) => (type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [type]));
    return {
        fingerprints: [...keys.map(({ fingerprint }) => fingerprint), ...bare],
        algorithms: bare.length > 0 ? undefined : ([...new Set(algorithms)] as ServerHostKeyAlgorithm[]),
    };
}
