// A call also fails when its member is down or slow, and that says nothing of what the member would accept.
import { connect } from "node:tls";
import type { Etcd3 } from "etcd3";
import { messageOf } from "../../../base/errors";
import { memberList, withClient, type Credentials } from "../clients/client";

const REFUSAL_MS = 10_000;

/**
 * Why this login may not make the call: etcd's words, a TLS alert, or the client's verdict on the member's certificate.
 * Undefined if the call succeeds. It throws if the call fails for any other reason.
 */
export async function refusalOf(
    url: string,
    login: Credentials,
    call: (etcd: Etcd3) => PromiseLike<unknown> = memberList,
) {
    try {
        await withClient(url, login, call);
        return undefined;
    } catch (error) {
        const denial = /(?:etcdserver|auth): (permission denied|user name is empty|authentication failed)/.exec(
            messageOf(error),
        );
        const refusal = denial?.[1] ?? (login.caCert && (await handshakeRefusal(url, login)));
        if (!refusal) throw error;
        return refusal;
    }
}

export const isServed = async (...args: Parameters<typeof refusalOf>) => (await refusalOf(...args)) === undefined;

/** It sends nothing, since a write to a closed connection would hide the alert, as it does in gRPC's errors. */
async function handshakeRefusal(url: string, { caCert, clientCert, clientKey, reach }: Credentials) {
    const { hostname, port } = new URL(reach ? `https://${await reach(url)}` : url);
    const login = { ca: caCert, cert: clientCert, key: clientKey, checkServerIdentity: () => undefined };
    const socket = connect({ host: hostname, port: +port, timeout: REFUSAL_MS, ...login }).resume();
    return new Promise<string | undefined>((resolve) => {
        socket.on("error", ({ code = "" }: NodeJS.ErrnoException) =>
            resolve(code.includes("_ALERT_") || socket.authorizationError ? code : undefined),
        );
        // This is how etcd turns a revoked certificate away.
        socket.on("end", () => resolve(socket.authorized ? "closed after the handshake" : undefined));
        socket.on("timeout", () => resolve(undefined));
    }).finally(() => socket.destroy());
}
