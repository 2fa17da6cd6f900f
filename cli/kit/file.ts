// A kit as a file, in plain text or encrypted with age.
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../base/errors";
import { formatKit, isEncrypted, parseKit, type Kit } from "../../spec/kit";
import { misuse } from "../exit";

/** A `path` of "-" is the standard input. */
export async function readKit(path: string, identityPath: string | undefined): Promise<Kit> {
    const content = await read(path, "kit");
    const text = new TextDecoder().decode(content);
    const plain = isEncrypted(text) ? await decrypt(content, path, identityPath) : text;
    try {
        return parseKit(plain);
    } catch (error) {
        throw misuse(`${path} ${messageOf(error)}.`);
    }
}

/** With recipients, it is age's text form, which survives a password manager. */
export async function kitText(kit: Kit, recipients: string[]): Promise<string> {
    if (recipients.length === 0) return formatKit(kit);
    const { Encrypter, armor } = await import("age-encryption");
    const encrypter = new Encrypter();
    for (const [index, recipient] of recipients.entries()) {
        try {
            encrypter.addRecipient(recipient.trim());
        } catch {
            // It may be a private key, so it is not quoted.
            const which = recipients.length > 1 ? `Value ${index + 1} of --encrypt-to` : "--encrypt-to";
            throw misuse(
                `${which} is not an age recipient. Pass the public key from \`age-keygen\`, which begins with age1.`,
            );
        }
    }
    return armor.encode(await encrypter.encrypt(formatKit(kit)));
}

async function decrypt(content: Buffer, path: string, identityPath: string | undefined): Promise<string> {
    if (identityPath === undefined)
        throw misuse(`${path} is encrypted. Pass --identity with the file of your age key.`);
    const keys = new TextDecoder().decode(await read(identityPath, "identity")).match(/AGE-SECRET-KEY-[A-Z\d-]+/g);
    if (!keys) throw misuse(`${identityPath} has no age key. Pass the file that \`age-keygen\` has written, in UTF-8.`);
    const { Decrypter, armor } = await import("age-encryption");
    try {
        const decrypter = new Decrypter();
        for (const key of keys) decrypter.addIdentity(key);
        // The text form may have been pasted, and indented or padded on the way.
        const text = new TextDecoder()
            .decode(content)
            .trim()
            .replace(/\s*[\r\n]\s*/g, "\n");
        return await decrypter.decrypt(text.startsWith("-----") ? armor.decode(text) : content, "text");
    } catch (error) {
        throw misuse(
            `${path} cannot be decrypted with ${identityPath}: ${messageOf(error)}. Pass the right key, or another copy of the kit.`,
        );
    }
}

function read(path: string, option: string): Promise<Buffer> {
    // A kit or a key that was passed in place of its file's name must not be printed.
    if (/^\s*[{#]|AGE-SECRET-KEY-|\n/.test(path))
        throw misuse(`--${option} takes the name of a file, and not its content.`);
    return (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error: unknown) => {
        throw misuse(`Cannot read --${option} ${path}: ${messageOf(error)}.`);
    });
}
