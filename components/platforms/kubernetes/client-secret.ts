import { Secret } from "@pulumi/kubernetes/core/v1";
import * as pulumi from "@pulumi/pulumi";
import { refuseUnknownArguments } from "../../../spec/checks";
import { ClientCertificate, nameIn, type ClientCertificateArgs } from "../../access/client-certificate";
import { findHandle, handleOf } from "../../cluster/cluster-handle";
import { uniqueSlugOf } from "../../names";
import { Proxy } from "../../proxy/proxy";
import { checkedInput, checkedOn } from "../../refusal";
import { CHECKS, objectName } from "./check-args";

export interface ClientSecretArgs extends ClientCertificateArgs {
    /** The client's namespace. It must exist. */
    namespace: pulumi.Input<string>;
    /** Default: a name that is new whenever the contents are, so that a Deployment which uses it rolls out. */
    secretName?: pulumi.Input<string>;
    /** The client connects through these proxies. Default: it connects to the members. */
    proxy?: Proxy;
}

const NAMES = ["cluster", "commonName", "reissue", "namespace", "secretName", "proxy"];

/**
 * A `ClientCertificate` in a Kubernetes Secret, with the keys `ca.crt`, `tls.crt`, `tls.key` and `endpoints`. Without
 * TLS it has only `endpoints`. It uses the cluster's Kubernetes provider, unless you pass another.
 */
export class ClientSecret extends pulumi.ComponentResource {
    /** For a pod's `secretName`. */
    readonly name: pulumi.Output<string>;

    constructor(name: string, args: ClientSecretArgs, opts: pulumi.ComponentResourceOptions = {}) {
        const providers = findHandle(args.cluster)?.providers;
        super("etcd-cluster:index:ClientSecret", name, {}, pulumi.mergeOptions({ providers }, opts));
        const { cluster, commonName, reissue, proxy } = args;
        const { tls } = checkedOn(this, () => {
            refuseUnknownArguments("ClientSecret", args, NAMES);
            if (!args.namespace) throw new Error("`namespace` is missing. Pass the client's namespace.");
            if (proxy !== undefined && !(proxy instanceof Proxy))
                throw new Error("`proxy` is not a Proxy. Pass one that this program has declared.");
            return handleOf(cluster);
        });
        const metadata = {
            namespace: checkedInput(this, CHECKS.namespace, args.namespace, "namespace").apply(String),
            ...(args.secretName !== undefined && {
                name: checkedInput(this, objectName, args.secretName, "secretName").apply(String),
            }),
        };
        // The certificate must know its earlier names, or a rename would count as its deletion.
        const aliases = (opts.aliases ?? []).flatMap(nameIn).map((earlier) => ({ name: earlier }));
        const certificate =
            tls && new ClientCertificate(name, { cluster, commonName, reissue }, { parent: this, aliases });
        const stringData = {
            endpoints: (proxy ?? cluster).clientConfig().etcdctlEnvironment.ETCDCTL_ENDPOINTS as pulumi.Output<string>,
            ...(certificate && { "ca.crt": cluster.caCert, "tls.crt": certificate.cert, "tls.key": certificate.key }),
        };
        const type = tls ? "kubernetes.io/tls" : "Opaque";
        this.name = new Secret(uniqueSlugOf(name), { metadata, type, stringData }, { parent: this }).metadata.name;
        this.registerOutputs({ name: this.name });
    }
}
