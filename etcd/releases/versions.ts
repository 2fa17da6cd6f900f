import { shown } from "../../base/shown";

/** What a new cluster gets when `version` is not set. An existing cluster keeps the one it was created with. */
export const DEFAULT_VERSION = "3.6.17";

export const MINORS = ["3.5", "3.6", "3.7"] as const;
export type Minor = (typeof MINORS)[number];

/** Our health checks read `/readyz`, which older patches lack. */
const OLDEST_3_5_PATCH = 11;

/** Returns the version without its `v`. Throws, with advice, unless this package can run that release. */
export function parseVersion(text: unknown): string {
    const match = typeof text === "string" ? /^v?((0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*))$/.exec(text.trim()) : null;
    if (!match?.[1]) {
        throw new Error(
            `\`version\` is ${shown(text)}, which is not an etcd release. ` +
                `Pass all three numbers as text, such as "${DEFAULT_VERSION}".`,
        );
    }
    const version = match[1];
    const [major, minor, patch] = [Number(match[2]), Number(match[3]), Number(match[4])];
    if (major < 3 || (major === 3 && (minor < 5 || (minor === 5 && patch < OLDEST_3_5_PATCH)))) {
        throw new Error(
            `\`version\` is ${version}, and the oldest that this package runs is 3.5.${OLDEST_3_5_PATCH}. ` +
                `Use a later one, such as "${DEFAULT_VERSION}".`,
        );
    }
    seriesOf(version);
    return version;
}

/** "3.6" for "3.6.17". Throws if this package does not know that series. */
export function seriesOf(version: string): Minor {
    const minor = MINORS.find((known) => version.startsWith(`${known}.`));
    if (!minor) {
        throw new Error(
            `\`version\` is ${version}, and this package knows etcd ${MINORS.join(", ")}. ` +
                "Use one of those, or upgrade pulumi-etcd-cluster.",
        );
    }
    return minor;
}
