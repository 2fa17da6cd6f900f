// Calls a member's peer port as a new member would.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import { connect, type DetailedPeerCertificate } from "node:tls";
import { addressOf, hostOf } from "../../base/addresses";
import { messageOf } from "../../base/errors";
import { quoted, type KeyPair } from "../pki/pki";
import { CALL_DEADLINE_MS } from "./connection";

/** `ca` means that one side does not trust the other's certificate, and `name` that the member trusts ours and refuses it. */
export interface PeerRefusal {
    over: "ca" | "name";
    evidence: string;
    /** In the member's own certificate. etcd holds both sides to one list, so the member accepts this name. */
    commonName?: string;
}

/** Undefined if the member answers, and also if the port cannot be reached: only the members need a route to it. */
export async function refusalOfPeer(
    peerUrl: string,
    address: string,
    login: KeyPair,
    ca: KeyPair,
): Promise<PeerRefusal | undefined> {
    const [host, route] = [hostOf(peerUrl), `tcp://${address}`];
    let commonName: string | undefined;
    // We verify its certificate ourselves, in order to say what it presents. The request holds nothing secret.
    const target = {
        host: hostOf(route),
        port: Number(new URL(route).port),
        servername: isIP(host) ? undefined : host,
    };
    const socket = connect({ ...target, cert: login.cert, key: login.key, rejectUnauthorized: false });
    socket.on("error", () => undefined);
    const signal = AbortSignal.timeout(CALL_DEADLINE_MS);
    try {
        await once(socket, "secureConnect", { signal });
        const presented = socket.getPeerCertificate(true);
        commonName = /^CN=(.*)/m.exec(new X509Certificate(presented.raw).subject)?.[1];
        const evidence = distrustOf(presented, host, new X509Certificate(ca.cert));
        if (evidence) return { over: "ca", evidence };
        // In TLS 1.3 the client's handshake is over before the server has judged its certificate.
        socket.write(`GET /version HTTP/1.1\r\nHost: ${addressOf(peerUrl)}\r\nConnection: close\r\n\r\n`);
        await once(socket, "data", { signal });
        return undefined;
    } catch (error) {
        const alert = /alert (unknown ca|bad certificate)/.exec(messageOf(error))?.[1];
        if (alert === undefined) return undefined;
        const evidence = `it answers a new member's certificate with the TLS alert "${alert}"`;
        return { over: alert === "unknown ca" ? "ca" : "name", evidence, commonName };
    } finally {
        socket.destroy();
    }
}

/** Our members trust the CA's own certificate, and none of its issuers. */
function distrustOf(presented: DetailedPeerCertificate, host: string, ca: X509Certificate): string | undefined {
    const chain = new Set([presented]);
    // Node leaves the issuer out where it was not sent, and makes a root its own issuer.
    for (const { issuerCertificate } of chain as Set<Partial<DetailedPeerCertificate>>)
        if (issuerCertificate) chain.add(issuerCertificate);
    const leaf = new X509Certificate(presented.raw);
    if (![...chain].some(({ raw }) => new X509Certificate(raw).verify(ca.publicKey))) {
        const signer = leaf.subject === leaf.issuer ? "itself, as with --peer-auto-tls" : quoted(leaf.issuer);
        return `its certificate is signed by ${signer}, and not by ${quoted(ca.subject)}`;
    }
    const match = isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host, { subject: "never" });
    return match ? undefined : `its certificate is for ${leaf.subjectAltName ?? "no address"}, and not for ${host}`;
}
