// What the hooks of proxies have learnt in this run. It is not kept by cluster, since two clusters can share a host.
import type { Credentials, NodeSpec } from "../../drivers/driver";

/** By id, the nodes that the program declares. On a host, a new node can have the files of an old one. */
export const declaredProxies = new Map<string, NodeSpec>();

/** By the node's id, for Membership. Also of nodes that are being replaced. */
export const proxyCredentials = new Map<string, Credentials | undefined>();

/** By the URN of its ProxySet, each Proxy that the program declares. */
export const declaredSets = new Map<string, { credentials: Credentials; isServing: boolean }>();

/** Its wanted proxies serve, so its others may go. */
export function markServing(urn: string): void {
    declaredSets.set(urn, { credentials: declaredSets.get(urn)?.credentials ?? {}, isServing: true });
}
