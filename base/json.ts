import { hash } from "node:crypto";
import stringify from "fast-json-stable-stringify";

/** Does not depend on the order of keys. Digests are stored, so this must never change. */
export function digestOf(values: object): string {
    return hash("sha256", stringify(values)).slice(0, 16);
}

export function parseJson(text: string | undefined): unknown {
    try {
        return text === undefined ? undefined : JSON.parse(text);
    } catch {
        return undefined;
    }
}

/** A copy with no `undefined` in it, as it would come back from storage. */
export const withoutUndefined = <Value extends object>(value: Value): Value =>
    JSON.parse(JSON.stringify(value)) as Value;
