import { createHash } from "node:crypto";

export function digestOf(values: object): string {
    return createHash("sha256")
        .update(JSON.stringify(values, Object.keys(values).sort()))
        .digest("hex")
        .slice(0, 16);
}

export function parseJson(text: string | undefined): unknown {
    try {
        return text === undefined ? undefined : JSON.parse(text);
    } catch {
        return undefined;
    }
}
