// A Platform is code, so other languages name one of ours, with its arguments.
import * as pulumi from "@pulumi/pulumi";
import type { Platform } from "../components/platforms/platform";
import { isRecord, refuseUnknownArguments } from "../spec/checks";
import type { PlatformArgs } from "./args";

type Loaders = { [Name in keyof PlatformArgs]-?: () => Promise<(args: NonNullable<PlatformArgs[Name]>) => Platform> };

/** Each is loaded only if it is used, since two of them bring a large SDK. */
const LOADERS: Loaders = {
    local: async () => (await import("../components/platforms/local.js")).local,
    hosts: async () => (await import("../components/platforms/hosts/platform.js")).hosts,
    kubernetes: async () => (await import("../components/platforms/kubernetes/platform.js")).kubernetes,
    ec2: async () => (await import("../components/platforms/ec2/platform.js")).ec2,
};

export const PLATFORMS = Object.keys(LOADERS) as (keyof PlatformArgs)[];

const isPlainObject = (value: unknown): value is Record<string, unknown> =>
    isRecord(value) && !pulumi.Output.isInstance(value);

export async function platformOf(given: unknown): Promise<Platform | undefined> {
    if (given === undefined) return undefined;
    const cure = `Pass exactly one of ${PLATFORMS.map((name) => `\`platform.${name}\``).join(", ")}.`;
    if (!isPlainObject(given)) throw new Error(`\`platform\` is not a plain object. ${cure}`);
    refuseUnknownArguments("`platform`", given, PLATFORMS);
    const [name, other] = PLATFORMS.filter((each) => given[each] !== undefined);
    if (!name || other) throw new Error(`\`platform\` names ${name ? "more than one" : "no"} platform. ${cure}`);
    if (!isPlainObject(given[name]))
        throw new Error(
            `\`platform.${name}\` is not a plain object. Pass one, with Outputs inside it if you need them.`,
        );
    // The platform checks its own arguments.
    return (await LOADERS[name]())(given[name] as never);
}
