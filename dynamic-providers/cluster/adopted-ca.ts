import { randomUUID } from "node:crypto";
import { FIRST_AUTHORITY, type Authority } from "../../etcd/pki/pki";
import type { Identity } from "../../reconciler/cluster";
import type { AdoptOptions } from "../../spec/adoption";

/** The adopted members trust only what they have, so their CAs are the cluster's first. */
export async function adoptedAuthority(name: string, { ca, peerCa }: AdoptOptions): Promise<Authority | undefined> {
    if (!ca) return undefined;
    const [{ createAuthority }, { readOwnCa }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const clientCa = readOwnCa(ca, "adopt.ca");
    return createAuthority(name, clientCa, peerCa ? readOwnCa(peerCa, "adopt.peerCa") : clientCa);
}

/** For looking at a cluster before Pki exists. */
export async function visitorOf(adopt: AdoptOptions): Promise<Identity> {
    const authority = await adoptedAuthority(FIRST_AUTHORITY, adopt);
    return { token: randomUUID(), signingKey: randomUUID(), pki: authority && { authorities: [authority] } };
}
