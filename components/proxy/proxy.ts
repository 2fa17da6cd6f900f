import * as pulumi from "@pulumi/pulumi";
import type { ProxyNodeInputs } from "../../dynamic-providers/proxy/proxy-node";
import type { ProxySetState } from "../../dynamic-providers/proxy/proxy-set";
import { fields, parse, refuseUnknownArguments } from "../../spec/checks";
import type { NodeSpec } from "../../spec/node-spec";
import { checkRoom, nodeArguments } from "../../spec/parts/nodes";
import { AUTH_REFUSAL, checkProxyVersion, PROXY_SETTINGS, proxySettings } from "../../spec/parts/proxy";
import { clientConfigOf, type ClientConfig, type ClientConfigArgs, type Login } from "../cluster/client-config";
import type { Cluster } from "../cluster/cluster";
import { findHandle, handleOf, type ClusterHandle } from "../cluster/cluster-handle";
import { declareDynamic, urnOf } from "../dynamic-resource";
import { whenMade, whenMadeWith } from "../outputs";
import type { DeclaredNode, Platform, Site } from "../platforms/platform";
import { credentialsOf, declareSlots } from "../platforms/slots";
import { checkedOn } from "../refusal";
import { plainArguments, plainPart } from "../plain-data";

export interface ProxyArgs {
    /** It must have `auth` off. The proxies take its version, its CAs, its `certificates` and its `timeouts`. */
    cluster: Cluster;
    /** How many proxies, from 1 to 9. Default: 2, or the number of `hosts()`. */
    size?: number;
    /** Where they run. It must reach the members' client URLs. Default: the cluster's, with its providers. */
    platform?: Platform;
    /** Each proxy registers at `<resolverPrefix>/<host>:<port>`, for etcd's gRPC resolver. Default: none does. */
    resolverPrefix?: pulumi.Input<string | undefined>;
    /** How long a dead proxy stays registered. Default: 60. */
    resolverTtlSeconds?: pulumi.Input<number | undefined>;
    /** Goes before every key that passes through, those under `resolverPrefix` too. Default: none. */
    namespace?: pulumi.Input<string | undefined>;
    /** Proxies to replace with new nodes, from the `names` output. Default: none. */
    replace?: string[];
}

const DEFAULT_SIZE = 2;
const NODES = fields(nodeArguments("2", "names"));

/** A hidden property, which neither a Proxy's type nor a stack output shows. */
const SITE = Symbol("site");
export const siteOf = (proxy: Proxy): Site => Reflect.get(proxy, SITE) as Site;

/** `etcd grpc-proxy` instances in front of a Cluster. Its outputs resolve once every one of them is ready. */
export class Proxy extends pulumi.ComponentResource {
    /** One for each proxy. Clients use the cluster's CA and certificates. */
    readonly clientUrls: pulumi.Output<string[]>;
    /** One URL that outlives every proxy. Undefined on a platform that has none. */
    readonly endpoint: pulumi.Output<string | undefined>;
    /** Each proxy's own metrics. With TLS, Prometheus needs a client certificate. */
    readonly metricsUrls: pulumi.Output<string[]>;
    /** Of the proxies, in the order of `clientUrls`. */
    readonly names: pulumi.Output<string[]>;
    /** What the platform declared for each proxy. */
    readonly nodes: DeclaredNode[];
    private readonly login: Login | undefined;

    constructor(name: string, args: ProxyArgs, opts: pulumi.ComponentResourceOptions = {}) {
        super("etcd-cluster:index:Proxy", name, {}, pulumi.mergeOptions({ providers: providersFor(args) }, opts));
        const { cluster, resolverPrefix, resolverTtlSeconds, namespace, replace = [] } = args;
        const given = { resolverPrefix, resolverTtlSeconds, namespace };
        const handle = checkedOn(this, () => checkProxyArgs(args, given));
        const { platform = handle.platform, size = platform.slots?.length ?? DEFAULT_SIZE } = args;
        const { membership, release, tls } = handle;
        handle.declarations.addProxy(this);

        // `settings` and `version` do not wait for Membership, so bad input stops a run early, and Membership can reach the nodes.
        const settings = pulumi.output(given).apply((known) => checkedOn(this, () => parse(proxySettings, known)));
        const version = pulumi.all([release.version, release.options, settings]).apply(([known, options]) =>
            checkedOn(this, () => {
                if ((options as typeof options | undefined)?.auth) throw new Error(AUTH_REFUSAL);
                return checkProxyVersion(known);
            }),
        );
        const own = { parent: this, protect: false, dependsOn: release };
        const context = { name, size, tls, version, opts: own, upstream: handle.site, former: handle.former };
        const site = platform.setUp(context);
        Object.defineProperty(this, SITE, { value: site });
        const slots = declareSlots(context, platform, site, replace);
        const setUrn = urnOf("ProxySet", name, this);
        const nodes = slots.map(({ resourceName, node, spec, resources }) => {
            const asProxy = whenMade(spec, (known): NodeSpec => ({
                ...known,
                peerUrl: known.clientUrl,
                role: "proxy",
            }));
            return declareDynamic<ProxyNodeInputs>(
                "ProxyNode",
                resourceName,
                { node: asProxy, version, identity: handle.identity, credentials: credentialsOf([node]), setUrn },
                { ...own, dependsOn: resources, additionalSecretOutputs: ["identity", "credentials"] },
            ).node;
        });
        this.nodes = slots.map(({ node }) => node);

        const set = declareDynamic<ProxySetState>(
            "ProxySet",
            name,
            {
                cluster: handle.route,
                clusterId: cluster.clusterId,
                // The stable endpoint is for a proxy that restarts after all the members that it knew have gone.
                endpoints: whenMadeWith(cluster.clientUrls, cluster.endpoint, (urls, endpoint) => [
                    ...urls,
                    ...(endpoint ? [endpoint] : []),
                ]),
                version: cluster.version,
                leaves: membership.options.leaves,
                nodes,
                credentials: credentialsOf(this.nodes),
                settings,
                isAuthOff: whenMade(release.options, ({ auth }) => auth === false),
                ownUrn: setUrn,
                replace: args.replace,
            },
            { parent: this, deletedWith: membership, additionalSecretOutputs: ["cluster", "credentials"] },
        );
        // Under mocks, a node may have no description.
        const serving = whenMade(set.nodes, (all) => all.filter(Boolean));
        this.clientUrls = whenMade(serving, (all) => all.map(({ clientUrl }) => clientUrl));
        this.names = whenMade(serving, (all) => all.map((node) => node.name));
        this.metricsUrls = whenMade(this.clientUrls, (urls) => urls.map((url) => `${url}/proxy/metrics`));
        this.endpoint = pulumi.all([set.nodes, site.endpoint]).apply(([, endpoint]) => endpoint);
        this.login = tls ? cluster : undefined;
        this.registerOutputs({ clientUrls: this.clientUrls });
    }

    /** What kube-apiserver, kubeadm and etcdctl need to connect through the proxies. */
    clientConfig(args: ClientConfigArgs = {}): ClientConfig {
        return clientConfigOf(this, this.login, args);
    }
}

/** A Proxy on its cluster's platform uses the cluster's providers. The default one could lead to another Kubernetes cluster or AWS account. */
function providersFor({ cluster, platform }: ProxyArgs): pulumi.ProviderResource[] {
    return platform ? [] : (findHandle(cluster)?.providers ?? []);
}

function checkProxyArgs(args: ProxyArgs, settings: object): ClusterHandle {
    refuseUnknownArguments("Proxy", args, ["cluster", "size", "platform", "replace", ...Object.keys(PROXY_SETTINGS)]);
    const handle = handleOf(args.cluster);
    const { platform = handle.platform } = args;
    checkRoom(parse(NODES, plainArguments({ ...args, platform }, ["size", "platform", "replace"])));
    if (!platform.runsProxies) throw new Error("`platform` cannot run proxies. Pass one that can, such as `hosts()`.");
    if (handle.hasPasswords)
        throw new Error('A Proxy cannot serve a cluster with `login: "password"`. Connect clients to the Cluster.');
    if (handle.hasAuth) throw new Error(AUTH_REFUSAL);
    parse(proxySettings, plainPart(settings));
    return handle;
}
