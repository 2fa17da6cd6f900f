// How `etcd grpc-proxy` is run. It takes flags only.
import { TLS_FILES, type NodeLayout } from "./config";

/** The client certificate that a proxy presents to the members. */
export const UPSTREAM_CERTIFICATE = "upstream.pem";
const PROXY_COMMAND = ["grpc-proxy", "start"];

/** Every proxy gets all these flags, so a pod's template can list them once and read their values from the ticket. */
export const PROXY_FLAGS = [
    "listen-addr",
    "advertise-client-url",
    "metrics-addr",
    "endpoints",
    "endpoints-auto-sync-interval",
    "dial-keepalive-time",
    "max-send-bytes",
    "resolver-prefix",
    "resolver-ttl",
    "namespace",
    "cert-file",
    "key-file",
    "trusted-ca-file",
    "client-crl-file",
    "cert",
    "key",
    "cacert",
] as const;

export type ProxyFlags = Record<(typeof PROXY_FLAGS)[number], string>;

export interface ProxySettings {
    resolverPrefix?: string;
    resolverTtlSeconds?: number;
    namespace?: string;
}

const DEFAULT_TTL_SECONDS = 60;

export function proxyFlags(
    {
        clientUrl,
        layout,
        endpoints,
        revocationList = "",
    }: { clientUrl: string; layout: NodeLayout; endpoints: string[]; revocationList?: string },
    { resolverPrefix = "", resolverTtlSeconds = DEFAULT_TTL_SECONDS, namespace = "" }: ProxySettings,
): ProxyFlags {
    const file = (name: string): string => (clientUrl.startsWith("https:") ? `${layout.tlsDir}/${name}` : "");
    return {
        "listen-addr": layout.listen.client,
        "advertise-client-url": withoutScheme(clientUrl),
        "metrics-addr": `http://${layout.listen.metrics}`,
        endpoints: endpoints.join(","),
        "endpoints-auto-sync-interval": "1s",
        // Without keepalives, the proxy would keep sending calls to a member whose machine has died.
        "dial-keepalive-time": "10s",
        // Must be at least the members' limit. The proxy's own listener is fixed at 4 MiB, with no flag to change it.
        "max-send-bytes": String(2 ** 31 - 1),
        "resolver-prefix": resolverPrefix,
        "resolver-ttl": String(resolverPrefix ? resolverTtlSeconds : 0),
        namespace,
        "cert-file": file(TLS_FILES.server),
        "key-file": file(TLS_FILES.server),
        "trusted-ca-file": file(TLS_FILES.clientCa),
        "client-crl-file": revocationList,
        cert: file(UPSTREAM_CERTIFICATE),
        key: file(UPSTREAM_CERTIFICATE),
        cacert: file(TLS_FILES.clientCa),
    };
}

export function proxyArguments(flags: Record<string, string>): string[] {
    return [...PROXY_COMMAND, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
}

/** The key under which the proxy registers, as the members see it. Undefined if it does not register. */
export function registrationKey(flags: ProxyFlags): string | undefined {
    const prefix = flags["resolver-prefix"];
    return prefix ? `${flags.namespace}${prefix}/${flags["advertise-client-url"]}` : undefined;
}

/** gRPC's resolver takes no scheme. */
function withoutScheme(url: string): string {
    return url.replace(/^https?:\/\//, "");
}
