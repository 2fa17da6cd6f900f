import { homedir } from "node:os";
import { resolve } from "node:path";
import * as v from "valibot";
import { shown } from "../../base/shown";
import { spelt } from "../checks";

export const MIRROR = spelt(v.unknown(), (given) => {
    if (typeof given !== "string" || !/^(https?|file):/i.test(given)) return toPath("mirror", given);
    const url = URL.canParse(given) ? new URL(given) : undefined;
    if (url && !url.username && !url.password && !url.search) return given;
    throw new Error(
        "`mirror` must be a well-formed URL with no login and no query, since it is stored in plain text. " +
            "Give a URL that holds a secret in PULUMI_ETCD_MIRROR.",
    );
});

export function toPath(argument: string, given: unknown): string {
    if (typeof given !== "string" || given.trim() === "" || /\p{Cc}/u.test(given)) {
        throw new Error(`\`${argument}\` is ${shown(given)}. Give a folder's path, or leave it out.`);
    }
    return resolve(given.replace(/^~(?=\/|$)/, () => homedir()));
}
