// Shows a user's value in a message. Messages end up in CI logs, and a wrong value is often a misplaced secret.

const MAX_LENGTH = 100;

/** A PEM or PuTTY key, an AWS access key id, a JSON web token, or a long run of base64 or hex. */
const KEY_PATTERNS = [
    /-----BEGIN|PRIVATE KEY|PuTTY-User-Key|AGE-SECRET-KEY/,
    /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
    /\beyJ[\w-]{8}/,
    /(?<![A-Za-z\d+/])(?=[a-z\d+/]*[A-Z])(?=[A-Z\d+/]*[a-z])(?!\/[A-Z]?[a-z]+\/)[A-Za-z\d+/]{40}/,
    /[\da-f]{40}/i,
];
/** JSON, YAML or a file's lines, which may hold a secret anywhere. */
const DOCUMENT = /^\s*[[{].*["'=]|\S\s*[\r\n]\s*\S/s;
/** Characters that JSON leaves as they are, and that a terminal shows as a space or not at all. */
const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Z}]/gu;
/** A longer text is not searched for secrets. */
const MAX_SEARCHED = 2000;

/** Shows a scalar, clipped. For a list, an object or text that may hold a secret, shows only the type. */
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
    return JSON.stringify(clipped(text)).replace(INVISIBLE, escaped);
}

/**
 * A URL with no login, query or fragment. A password may hold any character and so break the URL, which is why this
 * does not parse it: it drops everything before the last @.
 */
export function withoutCredentials(url: string): string {
    if (/^file:/i.test(url)) return url;
    const [, scheme = "", rest = url] = /^(.*?[a-z]:\/\/)(.*)$/is.exec(url) ?? [];
    if (!scheme) return url.replace(/^[^:@]*:.*@/s, "");
    const [at, query] = [rest.lastIndexOf("@"), rest.search(/[?#]/)];
    // The @ may end a password that contains a ?, or be part of the query. We cannot tell, so we show neither.
    if (query >= 0 && query < at) return `${scheme}…`;
    return scheme + rest.slice(at + 1, query < 0 ? undefined : query);
}

/** The character as an escape that JSON and YAML both read. */
export const escaped = (character: string): string =>
    `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`;

/** Shortens a long text. It hides no secrets, so use it only for names. */
export function clipped(text: string): string {
    return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}…` : text;
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
