// What a platform provides to run a Keeper.
import * as pulumi from "@pulumi/pulumi";
import type { BundleKind } from "../../drivers/keeper/program";
import type { InstallState } from "../../dynamic-providers/keeper/install";
import type { KeeperKit, KeeperOptions } from "../../spec/keeper-kit";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { declareDynamic } from "../dynamic-resource";
import { whenMadeWith } from "../outputs";
import { withBrackets } from "../../base/addresses";

export type PlatformArgument =
    "moveAfter" | "image" | "serviceAccount" | "backupClaim" | "slot" | "nodeMirror" | "metricsHost";

export interface KeeperHosting {
    bundle: BundleKind;
    /** The timeout that limits the wait for the keeper to register in etcd. */
    timeout: "start" | "place";
    /** The platform-specific arguments of a Keeper that this platform accepts. */
    takes: PlatformArgument[];
    declare(job: KeeperJob): HostedKeeper;
}

export interface KeeperJob {
    name: string;
    /** Pass these to every resource. */
    opts: pulumi.CustomResourceOptions;
    options: KeeperOptions;
    /** It resolves once the cluster is healthy, and lacks `credentials` and `metrics`. */
    kit: pulumi.Output<KeeperKit>;
    revision: pulumi.Output<string>;
    nodes: { spec: pulumi.Input<NodeSpec>; credentials?: pulumi.Input<Json> }[];
    slot: number;
    given: pulumi.Output<Given>;
    /** Set if it keeps the cluster's schedule. */
    store?: { directory?: pulumi.Output<string | undefined> };
}

interface Given extends Partial<Record<"image" | "nodeMirror" | "metricsHost" | "backupClaim", string>> {
    metricsPort?: number;
    serviceAccount?: { name?: string; annotations?: Record<string, string> };
}

/** Users' compilers read this type, and the types of our hooks would lead them to ssh2, which has none. */
type Install = pulumi.CustomResource & { stamp: pulumi.Output<string> };

export interface HostedKeeper {
    install: Install;
    /** What starts the keeper, if its install does not. */
    runsIn?: pulumi.Resource;
    metricsUrl: pulumi.Output<string | undefined>;
    /** Where a person finds its log: a path, or a command to run. */
    logLocation: pulumi.Output<string>;
}

/** Keeps a keeper's default port apart from those of every cluster on its machine. */
export const METRICS_PORT_OFFSET = 10;

/** `place` is that of `InstallInputs`. */
export function declareInstall(
    { name, opts, kit }: KeeperJob,
    place: pulumi.Inputs,
    more: pulumi.Input<Partial<Record<"metrics" | "credentials", unknown>>>,
): Install {
    const whole = whenMadeWith(kit, pulumi.output(more), (base, rest) => ({ ...base, ...rest }));
    return declareDynamic<Omit<InstallState, "logins">>(
        "KeeperInstall",
        name,
        { kit: pulumi.secret(whole), place: pulumi.secret(place), stamp: undefined },
        { ...opts, additionalSecretOutputs: ["kit", "place", "logins"] },
    );
}

export const metricsUrlOf = (host: string, port: number): string => `http://${withBrackets(host)}:${port}/metrics`;
