import { randomUUID } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import type { MembershipOutputs } from "../../dynamic-providers/cluster/membership-state";
import type { NodeInputs } from "../../dynamic-providers/cluster/node-driver";
import type { PkiState } from "../../dynamic-providers/identity/pki-state";
import type { StoredRelease } from "../../dynamic-providers/cluster/release";
import { CLIENT_NAME, trustBundle } from "../../etcd/pki/pki";
import { survivalOf } from "../../reconciler/report/spread";
import type { NodeLocation } from "../../spec/node-spec";
import type { ClusterMember } from "../../spec/status";
import { Declarations } from "../access/declarations";
import { declareCertificate } from "../access/declare-certificate";
import { declareKitCopy } from "../backups/kit-copy";
import { Schedule } from "../backups/schedule";
import { checkHooksCanRun, declareDynamic, isInPlugin, urnOf } from "../dynamic-resource";
import { whenMade, whenMadeWith } from "../outputs";
import { local } from "../platforms/local";
import type { DeclaredNode } from "../platforms/platform";
import { credentialsOf, declareSlots } from "../platforms/slots";
import { checkedOn } from "../refusal";
import { accessKitOf } from "../access/access-kit";
import type { ClusterArgs } from "./args";
import { clientConfigOf, type ClientConfig, type ClientConfigArgs } from "./client-config";
import { attachHandle, declareHandle, handleOf } from "./cluster-handle";
import { authoritiesOf, checkClusterArgs, checkedSigners, dataOf, optionsOf } from "./inputs";
import { failLate } from "./late-failure";
import { formerOf, checkedKit } from "./reclaim";

const DEFAULT_SIZE = 3;
const CLEAR_TEXT =
    "With `tls: false`, every password crosses the network unencrypted, and whoever reaches a peer port gets past auth. " +
    "Keep the network private, or restore a snapshot into a cluster with TLS.";

/**
 * An etcd cluster. Its outputs resolve only once it is healthy, so whatever uses them waits by itself. One exception: if
 * a member is down, the others have a quorum and the arguments have not changed, the outputs keep their last values.
 * The run then makes the resources that use them, such as a Snapshot, and fails afterwards.
 */
export class Cluster extends pulumi.ComponentResource {
    /** One for each member, except adopted ones, which will be retired. */
    readonly clientUrls: pulumi.Output<string[]>;
    /** One URL that outlives every member and leads to healthy voters. Undefined on a platform that has none. */
    readonly endpoint: pulumi.Output<string | undefined>;
    /** The CAs that a client must trust, as PEM: more than one during a rotation. Empty with `tls: false`. */
    readonly caCert: pulumi.Output<string>;
    /** A client certificate with all rights, as PEM. Empty with `tls: false` or `login: "password"`. */
    readonly clientCert: pulumi.Output<string>;
    /** The key of `clientCert`, as PEM, and a secret. Empty when that is. @secret */
    readonly clientKey: pulumi.Output<string>;
    /** With `login: "password"`, the password of the user `client`, who has all rights. A secret, and otherwise empty. @secret */
    readonly clientPassword: pulumi.Output<string>;
    /** In hex, as etcd's log prints it. */
    readonly clusterId: pulumi.Output<string>;
    /** One for each of `clientUrls`, on the HTTP port if there is one. With TLS, Prometheus needs a client certificate. */
    readonly metricsUrls: pulumi.Output<string[]>;
    /** The voters. */
    readonly members: pulumi.Output<ClusterMember[]>;
    /** By the name of each voter, its host and its zone at the last update, where those are known. */
    readonly locations: pulumi.Output<Record<string, NodeLocation>>;
    /** The largest loss that is known to leave a quorum: `"the loss of any one zone"`, the same with `host` or `member`, or `"no loss"`. */
    readonly survives: pulumi.Output<string>;
    /** The etcd release that every member runs. */
    readonly version: pulumi.Output<string>;
    /**
     * A secret for another stack, which passes it as the `cluster` of a User or a Role. It holds the endpoints and
     * `clientCert` or `clientPassword`, which has all rights in etcd. It holds no CA key and no login to a node.
     * @secret
     */
    readonly accessKit: pulumi.Output<string>;
    /** What the platform declared for each node. */
    readonly nodes: DeclaredNode[];

    constructor(name: string, args: ClusterArgs = {}, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:Cluster", name, {}, opts);
        checkedOn(this, () => {
            if (!isInPlugin(this)) checkHooksCanRun();
            checkClusterArgs(args);
        });
        const authorities = authoritiesOf(args);
        const declarations = new Declarations(isInPlugin(this));
        const schedule = new Schedule(this, args, declarations);
        const given = dataOf(name, args, this);
        const data = { ...given, backup: schedule.checked(given.backup), isBackupByKeeper: schedule.isByKeeper };
        const savesKit = Boolean(args.backup && args.backup.kitTo);
        const { tls = true, platform = local(), replace = [], size = platform.slots?.length ?? DEFAULT_SIZE } = args;
        if (size % 2 === 0) {
            void pulumi.log.warn(
                `\`size\` is ${size}, which tolerates no more failures than ${size - 1}. Prefer an odd size.`,
                this,
            );
        }

        const hasPasswords = args.login === "password";
        if (hasPasswords && !tls) void pulumi.log.warn(CLEAR_TEXT, this);
        const keyType = args.certificates?.keyType === "ecdsa-p256" ? undefined : args.certificates?.keyType;

        // Only Pki and Membership inherit `protect`: on the others it would block every shrink and replacement.
        const unprotected = { parent: this, protect: false };
        const { version, settings, timeouts } = args;
        const kit = args.reclaim === undefined ? undefined : checkedKit(args.reclaim, this);
        const { stack, slug } = data;
        const request =
            kit &&
            pulumi.secret({
                kit,
                stack,
                slug,
                size,
                tls,
                hasRestore: Boolean(args.restore),
                replace,
                labels: declarations.all,
            });
        const release = declareDynamic<Omit<StoredRelease, "inherited">>(
            "Release",
            name,
            {
                version,
                settings,
                // A schedule that nothing can keep stops the run before any resource is made.
                timeouts: schedule.isByKeeper ? schedule.isByKeeper.apply(() => timeouts) : timeouts,
                options: optionsOf(args),
                adopt: data.adopt,
                isImplied: undefined,
                reclaim: request,
                reclaimed: undefined,
                forKit: savesKit ? {} : undefined,
            },
            unprotected,
        );
        const afterRelease = { ...unprotected, dependsOn: release };
        const withIdentity = { parent: this, additionalSecretOutputs: ["identity", "credentials", "data"] };
        const signers = checkedSigners(authorities, this);
        const { identity, id: pkiId } = declareDynamic<Pick<PkiState, "identity">>(
            "Pki",
            name,
            {
                tls,
                authorities: pulumi.secret(signers),
                keyType,
                login: args.login,
                rotations: args.rotatePasswords,
                adopt: data.adopt,
                reclaim: kit && pulumi.secret({ identity: kit.spec.identity, stack }),
                identity: undefined,
            },
            { parent: this, additionalSecretOutputs: ["identity", "retired"], dependsOn: release },
        );

        const former = kit && formerOf(kit, release.reclaimed);
        const context = { name, size, tls, hasPasswords, version: release.version, opts: afterRelease, former };
        const site = platform.setUp(context);
        const slots = declareSlots(context, platform, site, replace).map((slot) => {
            const member = declareDynamic<NodeInputs>(
                "Member",
                slot.resourceName,
                { node: slot.spec, version: release.version, identity, credentials: credentialsOf([slot.node]) },
                { ...withIdentity, ...unprotected, dependsOn: slot.resources },
            );
            return { ...slot, member };
        });
        this.nodes = slots.map(({ node }) => node);

        const credentials = credentialsOf(this.nodes);
        // The plugin has no program that could fail after the other resources are made.
        const runId = isInPlugin(this) ? undefined : randomUUID();
        const membership = declareDynamic<MembershipOutputs>(
            "Membership",
            name,
            {
                slots: slots.map(({ label, member, node }) => ({ label, node: member.node, location: node.location })),
                identity,
                pkiId,
                credentials,
                version: release.version,
                settings: release.settings,
                timeouts: release.timeouts,
                options: release.options,
                data,
                declared: declarations.all,
                isVersionImplied: release.isImplied,
                ownAuthorities: authorities.flatMap((authority) =>
                    Object.keys(authority).length > 1 ? authority.name : [],
                ),
                ownUrn: urnOf("Membership", name, this),
                replace: args.replace,
                forceDelete: args.forceDelete,
                runId,
                isPreview: pulumi.runtime.isDryRun(),
                proxyCount: declarations.proxyCount,
                reclaim:
                    kit &&
                    pulumi.all([kit, release.reclaimed]).apply(([known, found]) => ({
                        ...found,
                        kit: known,
                        isInPlace: platform.reclaimsInPlace ?? false,
                    })),
                lateFailure: undefined,
                clusterId: undefined,
                members: undefined,
                locations: undefined,
                lineage: undefined,
                epoch: undefined,
            },
            // `lateFailure` and `drift` quote addresses, which the user may have marked as secret.
            {
                parent: this,
                additionalSecretOutputs: [...withIdentity.additionalSecretOutputs, "lateFailure", "drift"],
            },
        );
        if (runId) failLate(membership, membership.lateFailure, runId);

        const asked = {
            tls,
            hasPasswords,
            keyType,
            signer: pulumi.output(signers[0]),
            backup: args.backup === false ? undefined : args.backup,
            scheduled: schedule.backup,
            hasAuth: args.auth === true,
            declarations,
            former,
        };
        const handle = declareHandle(
            membership,
            { ...asked, data: pulumi.secret(data), release, identity, platform, site, providers: providersOf(this) },
            credentials,
            { name, opts: unprotected },
        );
        attachHandle(this, handle);
        schedule.declareJob(
            name,
            handle,
            slots.map(({ node, resourceName }) => ({ ...node, resourceName })),
            unprotected,
        );
        if (savesKit)
            declarations.atClose(() => {
                declareKitCopy(name, this, handle, declarations.proxies);
            });
        const client = declareCertificate(name, CLIENT_NAME, handle, unprotected, {
            names: ["clientCert"],
            reissue: args.certificates?.reissueClientCert,
        });
        this.caCert = pulumi.unsecret(whenMade(membership.identity, ({ pki }) => (pki ? trustBundle(pki) : "")));
        this.clientCert = client.cert;
        this.clientKey = client.key;
        this.clientPassword = pulumi.secret(whenMade(membership.identity, ({ passwords }) => passwords?.client ?? ""));
        this.clusterId = membership.clusterId;
        this.endpoint = pulumi.all([membership.clusterId, site.endpoint]).apply(([, endpoint]) => endpoint);
        this.members = membership.members;
        this.locations = membership.locations;
        this.survives = whenMade(this.locations, survivalOf);
        this.clientUrls = whenMade(membership.members, (members) =>
            members.flatMap(({ clientUrl, adopted }) => (adopted ? [] : clientUrl)),
        );
        this.metricsUrls = whenMadeWith(this.clientUrls, pulumi.unsecret(membership.slots), (urls, all) =>
            urls.map((url) => `${all.find(({ node }) => node.clientUrl === url)?.node.httpUrl ?? url}/metrics`),
        );
        this.version = membership.version;
        this.accessKit = accessKitOf(this);
        this.registerOutputs({ clusterId: this.clusterId, members: this.members, version: this.version });
    }

    /** What kube-apiserver, kubeadm and etcdctl need to connect to the members. */
    clientConfig(args: ClientConfigArgs = {}): ClientConfig {
        const { tls, hasPasswords } = handleOf(this);
        return clientConfigOf(this, tls ? this : undefined, args, hasPasswords ? this.clientPassword : undefined);
    }
}

/** The SDK keeps a component's own and inherited providers in a field that its types leave out. */
function providersOf(component: pulumi.Resource): pulumi.ProviderResource[] {
    return Object.values((component as { __providers?: Record<string, pulumi.ProviderResource> }).__providers ?? {});
}
