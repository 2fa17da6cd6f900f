// Encrypts with age, so that whoever writes a backup cannot read it, and `age -d` opens it without this package.
import { readFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Encrypter } from "age-encryption" with { "resolution-mode": "import" };
import { messageOf } from "../base/errors";
import { Refusal } from "./refusal";

export const ENCRYPTED = ".age";

/** The index of the first that is no recipient, as with a wrong checksum, or -1. */
export async function firstBadRecipient(recipients: string[]): Promise<number> {
    const { Encrypter } = await import("age-encryption");
    return recipients.findIndex((recipient) => {
        try {
            new Encrypter().addRecipient(recipient);
            return false;
        } catch {
            return true;
        }
    });
}

async function encrypterFor(recipients: string[]): Promise<Encrypter> {
    const encrypter = new (await import("age-encryption")).Encrypter();
    for (const recipient of recipients) encrypter.addRecipient(recipient);
    return encrypter;
}

export async function* encrypted(content: AsyncIterable<Buffer>, recipients: string[]): AsyncGenerator<Buffer> {
    yield* buffersOf(await (await encrypterFor(recipients)).encrypt(ReadableStream.from(content)));
}

export async function encrypt(content: Buffer, recipients: string[]): Promise<Buffer> {
    return Buffer.from(await (await encrypterFor(recipients)).encrypt(content));
}

/** age's text form, which survives a password manager. */
export async function encryptText(text: string, recipients: string[]): Promise<string> {
    return (await import("age-encryption")).armor.encode(await encrypt(Buffer.from(text), recipients));
}

/** The private keys in a file that `age-keygen` has written. An error completes a sentence that begins with its name. */
export function keysIn(file: Buffer): string[] {
    const keys = new TextDecoder().decode(file).match(/AGE-SECRET-KEY-[A-Z\d-]+/g);
    if (keys) return keys;
    throw new Error("has no age key. Pass the file that `age-keygen` has written, in UTF-8 and with no passphrase");
}

/** Its own errors complete a sentence that begins with the file's name. */
export async function* decrypted(content: AsyncIterable<Buffer>, keys: string[] = []): AsyncGenerator<Buffer> {
    if (keys.length === 0)
        throw new Refusal("is encrypted. Pass the file of its age key in `restore.identity`, or with --identity");
    let unreadable: unknown;
    async function* noting(): AsyncGenerator<Buffer> {
        try {
            yield* content;
        } catch (error) {
            throw (unreadable = error);
        }
    }
    const decrypter = new (await import("age-encryption")).Decrypter();
    try {
        for (const key of keys) decrypter.addIdentity(key);
    } catch {
        // The library's message would quote the key.
        throw new Refusal("cannot be decrypted, since the age key is cut short or mistyped. Pass another copy of it");
    }
    try {
        yield* buffersOf(await decrypter.decrypt(ReadableStream.from(noting())));
    } catch (error) {
        if (error === unreadable) throw error;
        if (messageOf(error).includes("no identity matched"))
            throw new Refusal(
                "cannot be decrypted, since it is for another age key. Pass the private key of one of its recipients",
            );
        throw new Refusal("is an age file that is cut short or damaged");
    }
}

export const decrypt = (content: Uint8Array, keys?: string[]): Promise<Buffer> =>
    buffer(decrypted(Readable.from([content]), keys));

async function* buffersOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Buffer> {
    for await (const { buffer: bytes, byteOffset, length } of stream) yield Buffer.from(bytes, byteOffset, length);
}

/** An error completes a sentence that begins with the name of what is to be decrypted. */
export async function readKeys(path: string | undefined): Promise<string[] | undefined> {
    if (path === undefined) return undefined;
    const file = await readFile(path).catch((error: unknown) => {
        throw new Refusal(`cannot be decrypted, since the key's file cannot be read: ${messageOf(error)}`);
    });
    try {
        return keysIn(file);
    } catch (error) {
        throw new Refusal(`cannot be decrypted, since ${path} ${messageOf(error)}`);
    }
}
