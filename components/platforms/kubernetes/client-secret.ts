import { Secret } from "@pulumi/kubernetes/core/v1";
import * as pulumi from "@pulumi/pulumi";
import { refuseUnknownArguments } from "../../../spec/checks";
import { ClientCertificate, nameIn, type ClientCertificateArgs } from "../../access/client-certificate";
import { findHandle, handleOf } from "../../cluster/cluster-handle";
import { whenMade } from "../../outputs";
import { uniqueSlugOf } from "../../names";
import { Proxy, siteOf } from "../../proxy/proxy";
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
 * TLS it has only `endpoints`, and with `login: "password"` no certificate or key. It uses the cluster's Kubernetes provider, unless you pass another.
 */
export class ClientSecret extends pulumi.ComponentResource {
    /** For a pod's `secretName`. */
    readonly name: pulumi.Output<string>;

    constructor(name: string, args: ClientSecretArgs, opts: pulumi.ComponentResourceOptions = {}) {
        const providers = findHandle((args as ClientSecretArgs | undefined)?.cluster)?.providers;
        super("etcd-cluster:index:ClientSecret", name, {}, pulumi.mergeOptions({ providers }, opts));
        const { cluster, commonName, reissue, proxy } = { ...args };
        const { tls, hasPasswords, site } = checkedOn(this, () => {
            refuseUnknownArguments("ClientSecret", args, NAMES);
            requireNamespace({ ...args }.namespace);
            if (proxy !== undefined && !(proxy instanceof Proxy))
                throw new Error("`proxy` is not a Proxy. Pass one that this program has declared.");
            return handleOf(cluster);
        });
        const namespace = checkedInput(this, CHECKS.namespace, args.namespace, "namespace").apply((given) =>
            checkedOn(this, () => requireNamespace(given)),
        );
        const secretName = checkedInput(this, objectName, args.secretName, "secretName") as pulumi.Output<string>;
        // Both children must know their earlier names, or a rename would count as their deletion.
        const earlier = (opts.aliases ?? []).flatMap(nameIn);
        const aliases = earlier.map((each) => ({ name: each }));
        const server = proxy ?? cluster;
        const certificate =
            tls &&
            !hasPasswords &&
            new ClientCertificate(name, { cluster, commonName, reissue }, { parent: this, aliases });
        // A preview that changes a member does not know the server's outputs, and would plan to replace the Secret.
        const { endpoint } = proxy ? siteOf(proxy) : site;
        const texts = {
            endpoints: endpoint ?? whenMade(server.clientUrls, (urls) => urls.join(",")),
            ...(tls && { "ca.crt": cluster.caCert }),
            ...(certificate && { "tls.crt": certificate.cert, "tls.key": certificate.key }),
        };
        // The provider turns `stringData` into `data` only once it is known, which a saved plan does not allow.
        const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, encoded(text)]));
        const type = certificate ? "kubernetes.io/tls" : "Opaque";
        this.name = new Secret(
            uniqueSlugOf(name),
            { metadata: { namespace, name: secretName }, type, data },
            { parent: this, dependsOn: server, aliases: earlier.map((each) => ({ name: uniqueSlugOf(each) })) },
        ).metadata.name;
        this.registerOutputs({ name: this.name });
    }
}

const encoded = (text: pulumi.Input<string>): pulumi.Output<string> =>
    whenMade(pulumi.output(text), (known) => Buffer.from(known).toString("base64"));

function requireNamespace(given: unknown): string {
    if (!given) throw new Error("`namespace` is missing. Pass the client's namespace.");
    return given as string;
}
