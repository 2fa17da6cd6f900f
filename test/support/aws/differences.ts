// How the stand-in decides between an update and a replacement. `npm run test:aws` compares it with the real provider.
import { isDeepStrictEqual } from "node:util";
import type { Properties } from "./cloud";

export interface Rules {
    /** The properties whose change replaces the resource, of those that we set. */
    forceNew: Record<string, string[]>;
    /** The lists that grow in place, and replace the resource when they get shorter. */
    forceNewIfShorter: Record<string, string[]>;
    /** The properties that keep their value when the program stops setting them. */
    kept: Record<string, string[]>;
}

export const RULES: Rules = {
    forceNew: {
        Instance: [
            "ami",
            "subnetId",
            "associatePublicIpAddress",
            "rootBlockDevice.encrypted",
            "rootBlockDevice.kmsKeyId",
        ],
        Volume: ["availabilityZone", "encrypted", "kmsKeyId"],
        VolumeAttachment: ["deviceName", "instanceId", "volumeId"],
        SecurityGroup: ["vpcId", "description"],
        SecurityGroupIngressRule: ["securityGroupId"],
        SecurityGroupEgressRule: ["securityGroupId"],
        LoadBalancer: ["namePrefix", "internal", "loadBalancerType"],
        TargetGroup: ["namePrefix", "vpcId", "targetType", "protocol", "port"],
        Listener: ["loadBalancerArn"],
        Role: ["namePrefix"],
        RolePolicy: ["role"],
        InstanceProfile: ["namePrefix"],
    },
    forceNewIfShorter: { LoadBalancer: ["subnets"] },
    kept: { Instance: ["iamInstanceProfile"] },
};

export interface Change {
    kind: string;
    /** The resource's state. */
    olds: Properties;
    oldInputs: Properties;
    news: Properties;
    ignoreChanges: string[];
}

export const isWithin = (path: string, outer: string) => `${path}.`.startsWith(`${outer}.`);

const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

function changedPaths(path: string, old: Properties, now: Properties): string[] {
    if (isDeepStrictEqual(old, now)) return [];
    if (!isObject(old) || !isObject(now)) return [path];
    return Object.keys({ ...old, ...now }).flatMap((key) => changedPaths(`${path}.${key}`, old[key], now[key]));
}

export function differences({ kind, olds, oldInputs, news, ignoreChanges }: Change, rules = RULES) {
    const replaces = (key: string, path: string) =>
        (rules.forceNew[kind] ?? []).some((forced) => isWithin(path, forced) || isWithin(forced, path)) ||
        (rules.forceNewIfShorter[kind]?.includes(key) &&
            Array.isArray(news[key]) &&
            news[key].length < olds[key].length);
    return Object.keys({ ...oldInputs, ...news })
        .filter((key) => !ignoreChanges.includes(key) && (key in news || !rules.kept[kind]?.includes(key)))
        .flatMap((key) =>
            changedPaths(key, olds[key], news[key]).map((path) => ({ key, path, replaces: replaces(key, path) })),
        );
}
