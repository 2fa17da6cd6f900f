import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../base/json";
import { digestOfBundle } from "../../drivers/keeper/program";
import { specOf, type MembershipState } from "../../dynamic-providers/cluster/membership-state";
import type { GateInputs } from "../../dynamic-providers/keeper/gate";
import type { VaultSigner } from "../../etcd/pki/pki";
import { issuesCertificates, keeperKitOf } from "../../reconciler/stored/keeper-kit";
import { fields, parse, refuseUnknownArguments } from "../../spec/checks";
import type { KeeperKit, KeeperOptions } from "../../spec/keeper-kit";
import { dutiesIn, KEEPER_CHECKS } from "../../spec/parts/keeper";
import { findHandle, handleOf, type ClusterHandle } from "../cluster/cluster-handle";
import { declareDynamic } from "../dynamic-resource";
import { whenMade, whenMadeWith, outputOf } from "../outputs";
import { checkedOn } from "../refusal";
import { plainArguments } from "../plain-data";
import type { KeeperArgs } from "./args";
import type { KeeperHosting, PlatformArgument } from "./hosting";

const NAMES = Object.keys(KEEPER_CHECKS) as (keyof typeof KEEPER_CHECKS)[];
const ARGS = fields(KEEPER_CHECKS);
const ONLY_FOR: Record<PlatformArgument, string> = {
    moveAfter: "pods",
    image: "pods",
    serviceAccount: "pods",
    backupClaim: "pods",
    slot: "machines",
    nodeMirror: "machines",
    metricsHost: "machines and `local()`",
};

/**
 * Heals a Cluster between runs, on the cluster's own platform. The cluster never needs it to serve. Its outputs resolve
 * once it runs and has reached etcd.
 */
export class Keeper extends pulumi.ComponentResource {
    /** Its Prometheus metrics. `/healthz` is beside them. Undefined on pods, where `podMonitor` covers the keeper too. */
    readonly metricsUrl: pulumi.Output<string | undefined>;
    /** Where its log is: a path, or a command to run. */
    readonly logLocation: pulumi.Output<string>;

    constructor(name: string, args: KeeperArgs, opts: pulumi.ComponentResourceOptions = {}) {
        // The default provider could lead to another Kubernetes cluster or AWS account.
        const providers = findHandle(args.cluster)?.providers ?? [];
        super("etcd-cluster:index:Keeper", name, {}, pulumi.mergeOptions({ providers }, opts));
        const { handle, hosting, options, slot } = checkedOn(this, () => checkKeeperArgs(name, args));
        const { paused, image, nodeMirror, metricsHost, metricsPort, serviceAccount, backupClaim } = args;
        const given = outputOf({
            paused,
            image,
            nodeMirror,
            metricsHost,
            metricsPort,
            serviceAccount,
            backupClaim,
        }).apply((known) => checkedOn(this, () => parse(ARGS, known)));
        // It may be a secret, which would hide all the others.
        const env = outputOf({ env: args.env }).apply((known) => checkedOn(this, () => parse(ARGS, known).env));
        const backsUp = options.duties.includes("backup") && handle.scheduled !== undefined;
        if (backsUp)
            checkedOn(this, () => {
                takeSchedule(handle);
            });
        const directory =
            handle.scheduled?.directory === undefined
                ? undefined
                : pulumi.unsecret(handle.data.apply((data) => data.backup?.directory));
        handle.signer.apply((signer) => {
            checkedOn(this, () => {
                requireOwnLogin(signer as { vault?: VaultSigner }, options);
            });
        });

        const base = kitForKeeper(
            handle,
            pulumi
                .all([given, env])
                .apply(([known, variables]) => ({ ...options, isPaused: known.paused, env: variables })),
        );
        const program = digestOfBundle(hosting.bundle);
        // It is a digest of long random keys, so it gives nothing away.
        const revision = pulumi.unsecret(pulumi.all([base, given]).apply((all) => digestOf({ all, slot, program })));
        const kit = pulumi.secret(whenMadeWith(base, revision, (known, digest) => ({ ...known, revision: digest })));
        const own = { parent: this, protect: false, dependsOn: handle.membership };
        const hosted = hosting.declare({
            name,
            opts: own,
            options,
            kit,
            revision,
            nodes: args.cluster.nodes,
            slot,
            given,
            store: backsUp ? { directory } : undefined,
        });

        const gate = declareDynamic<GateInputs>(
            "KeeperGate",
            name,
            {
                cluster: handle.route,
                name,
                revision,
                stamp: hosted.install.stamp,
                logLocation: hosted.logLocation,
                timeout: hosting.timeout,
                backup: backsUp ? whenMade(kit, ({ backup }) => backup) : undefined,
            },
            { ...own, dependsOn: hosted.runsIn },
        );
        this.logLocation = gate.logLocation;
        this.metricsUrl = pulumi.all([gate.revision, hosted.metricsUrl]).apply(([, url]) => url);
        this.registerOutputs({ logLocation: this.logLocation });
    }
}

function checkKeeperArgs(
    name: string,
    args: KeeperArgs,
): { handle: ClusterHandle; hosting: KeeperHosting; options: KeeperOptions; slot: number } {
    refuseUnknownArguments("Keeper", args, ["cluster", ...NAMES]);
    const handle = handleOf(args.cluster);
    const { duties, moveAfter, slot = 0 } = parse(ARGS, plainArguments(args, NAMES), "", "Keeper");
    const hosting = handle.site.keepers;
    if (!hosting)
        throw new Error(
            "The `platform` of `cluster` cannot run a Keeper. Run `etcd-cluster keep` under a supervisor of your own.",
        );
    for (const [argument, platforms] of Object.entries(ONLY_FOR) as [PlatformArgument, string][]) {
        if (args[argument] !== undefined && !hosting.takes.includes(argument))
            throw new Error(`\`${argument}\` is only for ${platforms}. Leave it out.`);
    }
    const needsClaim =
        hosting.takes.includes("backupClaim") && duties?.backup !== false && handle.scheduled?.directory !== undefined;
    if (needsClaim && args.backupClaim === undefined)
        throw new Error(
            "The Cluster's `backup.directory` is not in the keeper's pod. Pass `backupClaim`, or use `backup.s3`.",
        );
    if (!needsClaim && args.backupClaim !== undefined)
        throw new Error(
            "`backupClaim` is only for a keeper that takes scheduled snapshots to `backup.directory`. Leave it out.",
        );
    const { length } = args.cluster.nodes;
    if (slot >= length)
        throw new Error(`\`slot\` is ${slot}, and the cluster's slots are 0 to ${length - 1}. Pass one of those.`);
    return { handle, hosting, options: { name, duties: dutiesIn(duties), moveAfterMs: moveAfter }, slot };
}

function takeSchedule({ declarations, scheduled }: ClusterHandle): void {
    declarations.addBackupKeeper();
    if (!declarations.isPartial || declarations.hasBackupKeeper || scheduled?.outsideKeeper) return;
    throw new Error(
        "The nodes' own job keeps this cluster's schedule. To have the Keeper take it over, set `hasKeeper: true` on the Cluster. " +
            "Otherwise set `duties.backup: false`.",
    );
}

/** A keeper runs with none of the environment that Pulumi has. */
function requireOwnLogin({ vault }: { vault?: VaultSigner }, options: KeeperOptions): void {
    if (!vault || vault.token || !issuesCertificates(options)) return;
    throw new Error(
        "A Keeper cannot use the VAULT_TOKEN of this machine. Pass `vault.token` in `certificates.authorities`, " +
            "or turn off `rejoin`, `rebuild` and `renew` in `duties` and leave `moveAfter` out.",
    );
}

/** It holds nothing that a repair changes, such as a member's id, so the run after a repair leaves the keeper alone. */
function kitForKeeper(
    { membership, data }: ClusterHandle,
    options: pulumi.Output<KeeperOptions>,
): pulumi.Output<KeeperKit> {
    // Membership's own `data` is a secret with secrets in it, and Pulumi's SDK unwraps only one of the two.
    const { identity, slots, version, settings, timeouts, clusterId, lineage, epoch } = membership;
    const state = {
        identity,
        slots,
        version,
        settings,
        timeouts,
        data,
        clusterId,
        lineage,
        epoch,
        options: membership.options,
    };
    const all = pulumi.all([pulumi.output(state), options]) as pulumi.Output<unknown> as pulumi.Output<
        [MembershipState, KeeperOptions]
    >;
    // Under `--continue-on-error`, the cluster may have been skipped.
    return all.apply(([known, asked]) =>
        known.clusterId ? keeperKitOf(specOf("", known), known, asked) : undefined,
    ) as pulumi.Output<KeeperKit>;
}
