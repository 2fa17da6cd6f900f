// How a message shows what a user gave. Messages end up in CI logs, and a wrong value is often a secret in the wrong place.

const MAX_LENGTH = 100;

/** A PEM or PuTTY key, a key's name in AWS, a JSON web token, or a long run of base64 or hex. */
const KEY_PATTERNS = [
    /-----BEGIN|PRIVATE KEY|PuTTY-User-Key|AGE-SECRET-KEY/,
    /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
    /\beyJ[\w-]{8}/,
    /(?<![A-Za-z\d+/])(?=[a-z\d+/]*[A-Z])(?=[A-Z\d+/]*[a-z])(?!\/[A-Z]?[a-z]+\/)[A-Za-z\d+/]{40}/,
    /[\da-f]{40}/i,
];
/** JSON, YAML or a file's lines, which may hold a secret anywhere. */
const DOCUMENT = /^\s*[[{].*["'=]|\S\s*[\r\n]\s*\S/s;
/** Past this, a text is not searched. */
const MAX_SEARCHED = 2000;

/** A scalar, clipped. Of a list, an object or text that may hold a secret, only its type. */
export function shown(value: unknown): string {
    if (Array.isArray(value)) return "a list";
    if (value instanceof Uint8Array) return "binary data";
    if (typeof value === "function") return "a function";
    if (typeof value === "object" && value !== null) return "an object";
    if (typeof value !== "string") return clipped(String(value));
    if (value.length > MAX_SEARCHED) return `a text of ${value.length} characters`;
    const text = withoutCredentials(value);
    if (KEY_PATTERNS.some((pattern) => pattern.test(text))) return "a text that looks like a key";
    if (DOCUMENT.test(text)) return `a text of ${value.length} characters`;
    return JSON.stringify(clipped(text));
}

/**
 * A URL with no login, query or fragment. A password may hold any character and so break the URL, which is why this
 * does not parse it: all that comes before the last @ goes.
 */
export function withoutCredentials(url: string): string {
    if (/^file:/i.test(url)) return url;
    const [, scheme = "", rest = url] = /^(.*?[a-z]:\/\/)(.*)$/is.exec(url) ?? [];
    if (!scheme) return url.replace(/^[^:@]*:.*@/s, "");
    const [at, query] = [rest.lastIndexOf("@"), rest.search(/[?#]/)];
    // That @ ends either a password that holds a ?, or a part of the query.
    if (query >= 0 && query < at) return `${scheme}…`;
    return scheme + rest.slice(at + 1, query < 0 ? undefined : query);
}

function clipped(text: string): string {
    return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}…` : text;
}
