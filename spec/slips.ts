// Stack config holds every value as text, keeps the newline of a piped value, and lets YAML turn text into a number.
import { parseJson } from "../base/json";
import { shown } from "../base/shown";

const BLANK = /[\s\p{Cf}]/u;

/** A message without its subject, if the value would hold but for its type or the white space around it. */
export function slipOf(value: unknown, holds: (value: unknown) => boolean, cure: string): string | undefined {
    if (typeof value === "number" || typeof value === "boolean") {
        if (!holds(String(value))) return undefined;
        return `is the ${typeof value} ${String(value)}, and must be in quotes, in stack config too. Pass ${cure}.`;
    }
    if (typeof value !== "string") return undefined;
    const clean = trimmed(value);
    if (clean !== value && holds(clean)) return withWhiteSpace(value);

    const meant = parseJson(/^(true|false)$/i.test(clean) ? clean.toLowerCase() : clean);
    if (meant === undefined || meant === null || typeof meant === "string" || !holds(meant)) return undefined;
    if (typeof meant === "object") return "is JSON text. Parse it, or read it with `config.getObject`.";
    const reader = typeof meant === "number" ? "getNumber" : "getBoolean";
    return `is the text ${shown(value)}, and must be a ${typeof meant}. Pass ${JSON.stringify(meant)}, or read it with \`config.${reader}\`.`;
}

export const withWhiteSpace = (value: string): string =>
    `is ${shown(value)}, which begins or ends with white space. Remove that, with \`trim()\` for instance.`;

/** Unlike `trim`, this also removes the characters of no width that come along from a web page. */
export function trimmed(text: string): string {
    let [start, end] = [0, text.length];
    while (start < end && BLANK.test(text.charAt(start))) start++;
    while (start < end && BLANK.test(text.charAt(end - 1))) end--;
    return text.slice(start, end);
}
