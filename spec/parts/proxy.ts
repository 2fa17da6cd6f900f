import { between, fields, refusing, text } from "../checks";

export const AUTH_REFUSAL =
    "A Proxy cannot serve a cluster with `auth` on. It has no etcd user, so it could neither follow the members nor " +
    "register, its clients' certificates would name nobody, and its cache would ignore their permissions. " +
    "Set `auth: false`, or connect clients to the Cluster.";

/** 3.5.16 is the oldest release on which the package has been tested with a proxy. */
export function checkProxyVersion(version: string): string {
    if (!/^3\.5\.1[0-5]$/.test(version)) return version;
    throw new Error(`\`version\` is ${version}, and a Proxy needs 3.5.16 or later. Upgrade the cluster first.`);
}

export const PROXY_SETTINGS = {
    resolverPrefix: text(/^\P{Cc}*[^/\p{Cc}]$/u, 'a key with no final slash, such as "/proxies"'),
    resolverTtlSeconds: between(2, 86_400),
    namespace: text(/^\P{Cc}+$/u, 'a prefix, such as "/tenant-a/"'),
};

export const proxySettings = refusing(
    fields(PROXY_SETTINGS),
    ({ resolverPrefix, resolverTtlSeconds }) =>
        resolverTtlSeconds !== undefined &&
        resolverPrefix === undefined &&
        "`resolverTtlSeconds` is the life of a key under `resolverPrefix`. Pass both, or neither.",
);
