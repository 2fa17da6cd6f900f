import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { hasCode, messageOf } from "../../base/errors";
import { loginOf, SERVER_NAME, type Pki } from "../pki/pki";
import { socketAddressOf } from "../../base/addresses";
import { CALL_DEADLINE_MS } from "./connection";

/** `silent` means that nothing answered, so the certificate is unknown. */
export type Handshake = { shows: "this" | "another" | "silent" } | { shows: "unusable" | "failure"; reason: string };

/** Whether the client port presents this certificate to a new connection, and whether that connection can use it. */
export async function shakeHands(pem: string, address: string, pki: Pki): Promise<Handshake> {
    const target = { ...socketAddressOf(address), servername: SERVER_NAME };
    // Skip verification: the old certificate may have expired, and we must still recognize it. No data is sent.
    const socket = connect({ ...target, ...loginOf(pki), rejectUnauthorized: false });
    socket.on("error", () => socket.destroy());
    try {
        await once(socket, "secureConnect", { signal: AbortSignal.timeout(CALL_DEADLINE_MS) });
        if (socket.getPeerX509Certificate()?.fingerprint256 !== new X509Certificate(pem).fingerprint256)
            return { shows: "another" };
        return socket.authorized
            ? { shows: "this" }
            : { shows: "unusable", reason: messageOf(socket.authorizationError) };
    } catch (error) {
        if (hasCode(error, "ABORT_ERR", "ECONNREFUSED", "ECONNRESET", "EPIPE")) return { shows: "silent" };
        return { shows: "failure", reason: messageOf(error).trim() };
    } finally {
        socket.end().unref();
    }
}
