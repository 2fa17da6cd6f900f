import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { CALL_DEADLINE_MS } from "./connection";
import { withoutBrackets } from "./hosts";
import { SERVER_NAME, signerOf, type Pki } from "./pki";

/** Whether the client port shows another certificate than this one. False if it shows none. */
export async function servesOtherThan(pem: string, address: string, pki: Pki): Promise<boolean> {
    const { hostname, port } = new URL(`https://${address}`);
    const target = { host: withoutBrackets(hostname), port: Number(port), servername: SERVER_NAME };
    // The old one may have expired. It is only compared, and nothing is sent.
    const socket = connect({ ...target, ...signerOf(pki).admin, rejectUnauthorized: false });
    socket.on("error", () => socket.destroy());
    try {
        await once(socket, "secureConnect", { signal: AbortSignal.timeout(CALL_DEADLINE_MS) });
        return socket.getPeerX509Certificate()?.fingerprint256 !== new X509Certificate(pem).fingerprint256;
    } catch {
        return false;
    } finally {
        socket.end().unref();
    }
}
