import { randomUUID } from "node:crypto";
import { FIRST_AUTHORITY, SERVER_NAME, type Authority } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";

/** Adopted members trust only their present CAs, so those become the cluster's first authority. */
export async function adoptedAuthority(
    name: string,
    { ca, peerCa }: AdoptOptions,
    warn?: (line: string) => void,
): Promise<Authority | undefined> {
    if (!ca) return undefined;
    const [{ createAuthority }, { readOwnCa, requireFitToSign }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const clientCa = readOwnCa(ca, "adopt.ca", warn);
    const ofPeers = peerCa && readOwnCa(peerCa, "adopt.peerCa");
    await requireFitToSign(clientCa, [SERVER_NAME], "adopt.ca");
    if (ofPeers) await requireFitToSign(ofPeers, [], "adopt.peerCa");
    return createAuthority(name, clientCa, ofPeers ?? clientCa);
}

/** A throwaway identity, for inspecting the cluster to adopt before Pki exists. */
export async function visitorOf(adopt: AdoptOptions, warn?: (line: string) => void): Promise<Identity> {
    const authority = await adoptedAuthority(FIRST_AUTHORITY, adopt, warn);
    return { token: randomUUID(), signingKey: randomUUID(), pki: authority && { authorities: [authority] } };
}

/** Whether this authority was made from the CAs that `adopt` holds now. */
export async function isAdoptedFrom({ ca, peerCa }: AdoptOptions, authority: Authority): Promise<boolean> {
    if (!ca) return true;
    const { holdsCa } = await import("../../etcd/pki/own-ca.js");
    return holdsCa(ca, authority.clientCa) && holdsCa(peerCa ?? ca, authority.peerCa);
}
