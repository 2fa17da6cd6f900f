import { SERVER_NAME, type Authority } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";

/** Adopted members trust only their present CAs, so those become the cluster's first authority. */
export async function adoptedAuthority(
    name: string,
    adopt: AdoptOptions,
    warn?: (line: string) => void,
): Promise<Authority | undefined> {
    const { ca, peerCa, peerName } = adopt;
    if (!ca) return undefined;
    const [{ createAuthority }, { readOwnCa, requireFitToSign }] = await Promise.all([
        import("../../etcd/pki/certificates.js"),
        import("../../etcd/pki/own-ca.js"),
    ]);
    const clientCa = readOwnCa(ca, "adopt.ca", warn);
    const ofPeers = peerCa && readOwnCa(peerCa, "adopt.peerCa");
    await requireFitToSign(clientCa, [SERVER_NAME], "adopt.ca");
    if (ofPeers) await requireFitToSign(ofPeers, [], "adopt.peerCa");
    return {
        ...(await createAuthority(name, clientCa, ofPeers ?? clientCa)),
        peerName,
        otherCas: await otherCasOf(adopt),
    };
}

/** Spelt one way, as PEM. */
export async function otherCasOf({ otherCas }: AdoptOptions): Promise<string | undefined> {
    if (otherCas === undefined) return undefined;
    const { readCertificates } = await import("../../etcd/pki/ca-files.js");
    return [...new Set(readCertificates(otherCas, "adopt.otherCas").map(String))].sort().join("");
}

/** Whether this authority was made from the CAs that `adopt` holds now. */
export async function isAdoptedFrom({ ca, peerCa }: AdoptOptions, authority: Authority): Promise<boolean> {
    if (!ca) return true;
    const { holdsCa } = await import("../../etcd/pki/own-ca.js");
    return holdsCa(ca, authority.clientCa) && holdsCa(peerCa ?? ca, authority.peerCa);
}
