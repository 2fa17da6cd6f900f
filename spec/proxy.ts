import type { ProxySettings } from "../etcd/config/proxy";

export const AUTH_REFUSAL =
    "A Proxy cannot serve a cluster with `auth` on. It has no etcd user, so it could neither follow the members nor " +
    "register, its clients' certificates would name nobody, and its cache would ignore their permissions. " +
    "Set `auth: false`, or connect clients to the Cluster.";

/** The oldest that the package has run a proxy on. */
export function checkProxyVersion(version: string): string {
    if (!/^3\.5\.1[0-5]$/.test(version)) return version;
    throw new Error(`\`version\` is ${version}, and a Proxy needs 3.5.16 or later. Upgrade the cluster first.`);
}

export function checkProxySettings(settings: ProxySettings): ProxySettings {
    if (settings.resolverTtlSeconds === undefined || settings.resolverPrefix !== undefined) return settings;
    throw new Error("`resolverTtlSeconds` is the life of a key under `resolverPrefix`. Give both, or neither.");
}
