import { posix } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { CLIENT_NAME } from "../../etcd/pki/pki";
import { refuseUnknownArguments, text } from "../../spec/checks";
import { whenMade, whenMadeWith } from "../outputs";
import { checkedInput, checkedOn } from "../refusal";

export interface ClientConfigArgs {
    /** Where the client will find `files`: an absolute path. Default: `"/etc/kubernetes/pki/etcd"`. */
    directory?: pulumi.Input<string>;
    /** Such as a `ClientCertificate`. Default: the cluster's `clientCert` and `clientKey`. */
    certificate?: { cert: pulumi.Input<string>; key: pulumi.Input<string> };
}

/** What a client needs, in the forms that common ones take. Without TLS, none of them names a file. */
export interface ClientConfig {
    /** The text of `ca.crt`, `client.crt` and `client.key`, by name. A secret. Put them in `directory`. @secret */
    files: pulumi.Output<Record<string, string>>;
    /** kube-apiserver's `--etcd-*` flags. */
    apiServerFlags: pulumi.Output<string[]>;
    /** The value of `etcd` in kubeadm's ClusterConfiguration. */
    kubeadm: pulumi.Output<{ external: { endpoints: string[]; caFile?: string; certFile?: string; keyFile?: string } }>;
    /** `ETCDCTL_*` variables. With `login: "password"` they hold `clientPassword`, and are a secret. */
    etcdctlEnvironment: pulumi.Output<Record<string, string>>;
}

export interface Server extends pulumi.Resource {
    clientUrls: pulumi.Output<string[]>;
    endpoint: pulumi.Output<string | undefined>;
}

export type Login = Record<"caCert" | "clientCert" | "clientKey", pulumi.Output<string>>;

const DEFAULT_DIRECTORY = "/etc/kubernetes/pki/etcd";
const DIRECTORY = text(/^\/\P{Cc}*$/u, "an absolute path");

/** `login` is undefined without TLS. With a `password`, clients have no certificate. */
export function clientConfigOf(
    server: Server,
    login: Login | undefined,
    args: ClientConfigArgs,
    password?: pulumi.Output<string>,
): ClientConfig {
    checkedOn(server, () => {
        refuseUnknownArguments("clientConfig()", args, ["directory", "certificate"]);
    });
    const directory = checkedInput(server, DIRECTORY, args.directory ?? undefined, "directory");
    const rest = pulumi.all([server.endpoint, directory]);
    const external = whenMadeWith(server.clientUrls, rest, (urls, [endpoint, folder = DEFAULT_DIRECTORY]) => ({
        endpoints: endpoint ? [endpoint] : urls,
        ...(login && { caFile: posix.join(folder, "ca.crt") }),
        ...(login &&
            !password && {
                certFile: posix.join(folder, "client.crt"),
                keyFile: posix.join(folder, "client.key"),
            }),
    }));
    const named = (names: string[]): pulumi.Output<[string, string][]> =>
        whenMade(external, ({ endpoints, caFile, certFile, keyFile }) =>
            [endpoints.join(","), caFile, certFile, keyFile].flatMap((value, index): [string, string][] =>
                value === undefined ? [] : [[names[index] ?? "", value]],
            ),
        );
    const { cert, key } = args.certificate ?? { cert: login?.clientCert ?? "", key: login?.clientKey ?? "" };
    const files: Record<string, pulumi.Input<string>> = login
        ? { "ca.crt": login.caCert, ...(!password && { "client.crt": cert, "client.key": key }) }
        : {};
    const variables = named(["ETCDCTL_ENDPOINTS", "ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"]);
    const user = pulumi
        .output(password)
        .apply((known): Record<string, string> =>
            known ? { ETCDCTL_USER: CLIENT_NAME, ETCDCTL_PASSWORD: known } : {},
        );
    return {
        files: pulumi.secret(files),
        apiServerFlags: whenMade(named(["servers", "cafile", "certfile", "keyfile"]), (pairs) =>
            pairs.map(([name, value]) => `--etcd-${name}=${value}`),
        ),
        kubeadm: whenMade(external, (known) => ({ external: known })),
        etcdctlEnvironment: whenMadeWith(variables, user, (pairs, more) => ({ ...Object.fromEntries(pairs), ...more })),
    };
}
