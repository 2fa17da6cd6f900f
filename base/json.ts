import { createHash } from "node:crypto";
import stringify from "fast-json-stable-stringify";

/** Does not depend on the order of keys. Digests are stored, so this must never change. */
export function digestOf(values: object): string {
    return createHash("sha256").update(stringify(values)).digest("hex").slice(0, 16);
}

export function parseJson(text: string | undefined): unknown {
    try {
        return text === undefined ? undefined : JSON.parse(text);
    } catch {
        return undefined;
    }
}
