// A kit as a file, in plain text or encrypted with age.
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { decrypt, encryptText, firstBadRecipient, keysIn } from "../../backups/encryption";
import { messageOf } from "../../base/errors";
import { formatKit, isEncrypted, parseKit, type Kit } from "../../spec/kit";
import { RECIPIENT_CURE } from "../../spec/parts/recipients";
import { misuse } from "../exit";

/** Gets the private keys of --identity. Undefined without that option. */
export type AgeKeys = () => Promise<string[] | undefined>;

export async function readAgeKeys(path: string): Promise<string[]> {
    const file = await read(path, "identity");
    try {
        return keysIn(file);
    } catch (error) {
        throw misuse(`${path} ${messageOf(error)}.`);
    }
}

/** A `path` of "-" is the standard input. */
export async function readKit(path: string, ageKeys: AgeKeys): Promise<Kit> {
    const content = await read(path, "kit");
    const text = new TextDecoder().decode(content);
    const keys = isEncrypted(text) ? await ageKeys() : undefined;
    if (isEncrypted(text) && !keys)
        throw misuse(`${path} is encrypted. Pass --identity with the file of your age key.`);
    try {
        return parseKit(keys ? String(await decrypt(await withoutArmour(content, text), keys)) : text);
    } catch (error) {
        throw misuse(`${path} ${messageOf(error)}.`);
    }
}

/** With recipients, it is age's text form. */
export async function kitText(kit: Kit, given: string[]): Promise<string> {
    if (given.length === 0) return formatKit(kit);
    const recipients = given.map((recipient) => recipient.trim());
    const bad = await firstBadRecipient(recipients);
    if (bad < 0) return encryptText(formatKit(kit), recipients);
    // It may be a private key, so it is not quoted.
    const which = recipients.length > 1 ? `Value ${bad + 1} of --encrypt-to` : "--encrypt-to";
    throw misuse(`${which} is not an age recipient. ${RECIPIENT_CURE}`);
}

async function withoutArmour(content: Buffer, text: string): Promise<Uint8Array> {
    // The text form may have been pasted, and indented or padded on the way.
    const tidy = text.trim().replace(/\s*[\r\n]\s*/g, "\n");
    if (!tidy.startsWith("-----")) return content;
    const { armor } = await import("age-encryption");
    try {
        return armor.decode(tidy);
    } catch {
        throw new Error("is an age file that is cut short or damaged. Pass another copy");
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
