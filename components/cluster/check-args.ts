// Checks of plain values. What may be an Output is checked again by the Release resource, once it is known.
import { NODE_NAME } from "../../dynamic-providers/cluster/node-name";
import type { GivenOptions } from "../../spec/options";
import { checkRelease } from "../../dynamic-providers/cluster/release";
import { UNKNOWN } from "../../spec/unknown";
import { shown } from "../../base/shown";
import type { ClusterArgs } from "./args";
import { plainPart, refuseUnknownArguments, requirePlain } from "../checks";

const MAX_SIZE = 9;
const ARGUMENTS: (keyof ClusterArgs)[] = [
    "size",
    "version",
    "platform",
    "tls",
    "settings",
    "timeouts",
    "replace",
    "downgradeTo",
    "certificates",
    "auth",
    "defragmentAboveMiB",
    "backup",
    "pruneAfter",
    "restore",
    "recover",
    "adopt",
];

export function checkClusterArgs(args: ClusterArgs): void {
    refuseUnknownArguments("Cluster", args, ARGUMENTS);
    checkNodeArgs(args);
    const { tls }: { tls?: unknown } = args;
    requirePlain({ tls });
    if (tls !== undefined && typeof tls !== "boolean") throw new Error(`\`tls\` is ${shown(tls)}. Give true or false.`);
    const needsTls = (["certificates", "auth"] as const).find((name) => tls === false && Boolean(args[name]));
    if (needsTls) {
        throw new Error(
            `\`${needsTls}\` needs TLS${needsTls === "auth" ? ", since the package logs in by certificate" : ""}, and \`tls\` is false. Remove one of the two.`,
        );
    }
    // Without a version here, the one that the cluster has kept decides which settings exist.
    const version = plainPart(args.version) ?? UNKNOWN;
    const options = plainPart(optionsIn(args));
    checkRelease({ version, settings: plainPart(args.settings), timeouts: plainPart(args.timeouts), options });
}

/** What a Cluster and a Proxy share. */
export function checkNodeArgs(
    args: Pick<ClusterArgs, "size" | "platform" | "replace">,
    hints = { sizes: "3 or 5", output: "members" },
): void {
    const { size, platform, replace }: Partial<Record<keyof ClusterArgs, unknown>> = args;
    requirePlain({ size, platform, replace });

    if (size !== undefined && !(typeof size === "number" && Number.isInteger(size) && size >= 1 && size <= MAX_SIZE)) {
        throw new Error(
            `\`size\` is ${shown(size)}. Give a whole number from 1 to ${MAX_SIZE}, such as ${hints.sizes}.`,
        );
    }
    if (platform !== undefined && !isPlatform(platform)) {
        throw new Error("`platform` is not a platform. Give it what a call such as `local()` returns.");
    }
    const room = args.platform?.slots?.length;
    if (room === 0) throw new Error("`platform` has no slots, and so no place for a node. Give it at least one.");
    if (room !== undefined && (args.size ?? room) > Math.min(room, MAX_SIZE)) {
        throw new Error(
            `\`size\` comes to ${args.size ?? room}, and the platform has ${room} hosts. Give a size of at most ${Math.min(room, MAX_SIZE)}, or more hosts.`,
        );
    }
    if (replace !== undefined && !(Array.isArray(replace) && replace.every(isNodeName))) {
        throw new Error(
            `\`replace\` ${Array.isArray(replace) ? `has ${shown(replace.find((name) => !isNodeName(name)))}` : `is ${shown(replace)}`}. Give a list of names from the \`${hints.output}\` output, such as ["main-0-x7kq"].`,
        );
    }
}

export function optionsIn({
    certificates,
    downgradeTo,
    auth,
    defragmentAboveMiB,
    pruneAfter,
}: ClusterArgs): GivenOptions {
    const { lifetime, serverNames } = certificates ?? {};
    return { lifetime, serverNames, downgradeTo, auth, defragmentAboveMiB, pruneAfter };
}

const isPlatform = (value: unknown): boolean => value instanceof Object && "setUp" in value;
const isNodeName = (name: unknown): boolean => typeof name === "string" && NODE_NAME.test(name);
