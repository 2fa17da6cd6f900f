import { randomUUID } from "node:crypto";
import { FIRST_AUTHORITY, type Authority } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";

/** Adopted members trust only their present CAs, so those become the cluster's first authority. */
export async function adoptedAuthority(name: string, { ca, peerCa }: AdoptOptions): Promise<Authority | undefined> {
    if (!ca) return undefined;
    const [{ createAuthority }, { readOwnCa }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const clientCa = readOwnCa(ca, "adopt.ca");
    return createAuthority(name, clientCa, peerCa ? readOwnCa(peerCa, "adopt.peerCa") : clientCa);
}

/** A throwaway identity, for inspecting the cluster to adopt before Pki exists. */
export async function visitorOf(adopt: AdoptOptions): Promise<Identity> {
    const authority = await adoptedAuthority(FIRST_AUTHORITY, adopt);
    return { token: randomUUID(), signingKey: randomUUID(), pki: authority && { authorities: [authority] } };
}
