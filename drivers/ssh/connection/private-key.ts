import { createPrivateKey } from "node:crypto";
import { utils } from "ssh2";

/** Returns the key in a form that ssh2 accepts. Errors say what to do, and never quote the key. */
export async function readPrivateKey(
    given: string,
    passphrase: string | undefined,
): Promise<{ privateKey: string; passphrase?: string }> {
    const text = tidy(given);
    if (!/^(-----BEGIN [A-Z ]*PRIVATE KEY-----|PuTTY-User-Key-File)/.test(text)) {
        const isPublic = /^(ssh-|ecdsa-|-----BEGIN [A-Z ]*PUBLIC)/.test(text);
        throw new Error(
            `\`privateKey\` is ${isPublic ? "a public key" : "not a private key"}. Pass the text of the private key's file, not its path.`,
        );
    }
    const key = /^-----BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)
        ? await fromPkcs8(text, passphrase)
        : { privateKey: text, passphrase };
    const parsed = key && utils.parseKey(key.privateKey, key.passphrase);
    if (key && parsed && !(parsed instanceof Error)) return key;

    const isEncrypted = /ENCRYPTED/.test(text) || /passphrase/i.test(parsed instanceof Error ? parsed.message : "");
    if (!isEncrypted)
        throw new Error(
            "`privateKey` is damaged, or of a kind that cannot be used. Pass a whole RSA, ECDSA or Ed25519 key.",
        );
    throw new Error(
        passphrase
            ? "`passphrase` does not open `privateKey`. Correct it."
            : "`privateKey` is encrypted. Pass its `passphrase`, or use an agent.",
    );
}

/** Undoes what editors, YAML and environment variables do to a key. */
function tidy(text: string): string {
    const lines = text
        .replaceAll("\\n", "\n")
        .split(/\r\n?|\n/)
        .map((line) => line.trim());
    const first = lines.findIndex((line) => /^(-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY)/.test(line));
    const last = lines.findIndex((line) => /^-----END [A-Z ]*PRIVATE KEY/.test(line));
    return `${lines
        .slice(Math.max(first, 0), last < 0 ? undefined : last + 1)
        .join("\n")
        .trim()}\n`;
}

/** ssh2 does not read PKCS#8. */
async function fromPkcs8(
    key: string,
    passphrase = "",
): Promise<{ privateKey: string; passphrase?: string } | undefined> {
    const { default: sshpk } = await import("sshpk");
    try {
        const plain = createPrivateKey({ key, passphrase }).export({ type: "pkcs8", format: "pem" });
        return { privateKey: sshpk.parsePrivateKey(plain, "pkcs8").toString("openssh") };
    } catch {
        return undefined;
    }
}
