import { homedir } from "node:os";
import { resolve } from "node:path";
import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { shown } from "../../base/shown";
import { atMost, spelt, text, without, type Schema } from "../checks";
import { trimmed, withWhiteSpace } from "../slips";

/** `variable` is the environment variable that can take the argument's place. */
export const mirrorOf = (argument: string, variable: string): Schema<string> =>
    spelt(atMost(LIMITS.lineCharacters, v.unknown()), (given) => {
        const text = typeof given === "string" ? trimmed(given) : "";
        if (!/^(https?|file):/i.test(text)) return toPath(argument, given);
        const url = URL.canParse(text) ? new URL(text) : undefined;
        if (url && !url.username && !url.password && !url.search) return text;
        throw new Error(
            `\`${argument}\` must be a well-formed URL with no login and no query, since it is stored in plain text. ` +
                `Put a URL that holds a secret in ${variable}.`,
        );
    });

export const MIRROR = mirrorOf("mirror", "PULUMI_ETCD_MIRROR");

/** The absolute form of a path on this machine. */
export function toPath(argument: string, given: unknown): string {
    const isText = typeof given === "string" && given.trim() !== "";
    if (!isText || /\p{Cc}/u.test(trimmed(given)))
        throw new Error(`\`${argument}\` is ${shown(given)}. Pass a path, or leave it out.`);
    const path = resolve(given.replace(/^~(?=\/|$)/, () => homedir()));
    const problem = trimmed(given) === given ? whyTooLong(path) : withWhiteSpace(given);
    if (problem) throw new Error(`\`${argument}\` ${problem}`);
    return path;
}

/** A message without its subject. */
export function whyTooLong(path: string): string | undefined {
    const { pathBytes, fileNameBytes } = LIMITS;
    const bytes = Buffer.byteLength(path);
    if (bytes > pathBytes)
        return `is a path of ${bytes} bytes. Pass one of at most ${pathBytes}, with no name in it over ${fileNameBytes}.`;
    const longest = Math.max(...path.split("/").map((name) => Buffer.byteLength(name)));
    if (longest <= fileNameBytes) return undefined;
    return `has a name of ${longest} bytes in it, and file systems allow ${fileNameBytes}. Pass a shorter one.`;
}

export const serverUrl = without(
    "@",
    "has a login in it. Leave that out.",
    text(/^https?:\/\/([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?\/?$/i, "an http or https URL with no path"),
);
