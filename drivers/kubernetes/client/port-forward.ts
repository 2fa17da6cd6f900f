import { get } from "node:http";
import type { Socket } from "node:net";
import { addAbortSignal, Writable } from "node:stream";
import { ALIVE_PATH } from "../../../etcd/metrics/port";
import { Tunnel } from "../../tunnel";
import type { Api } from "./api";

interface PodPort {
    namespace: string;
    pod: string;
    port: number;
}

/** Each connection goes to the pod that has that name at the time. */
export const portForward = (api: Api, target: PodPort): Tunnel =>
    new Tunnel((socket) => forwardSocket(api, target, socket));

export async function forwardSocket(api: Api, { namespace, pod, port }: PodPort, socket: Socket): Promise<void> {
    addAbortSignal(api.closed, socket);
    const { PortForward } = await import("@kubernetes/client-node/dist/portforward.js");
    // The kubelet reports a closed port on a separate channel, and leaves the connection open.
    const failures = new Writable({
        write(chunk: Buffer, _encoding, done): void {
            if (chunk.length > 0) socket.destroy();
            done();
        },
    });
    const link = await api.upgrade(`forwarding a port of the pod ${pod}`, (config) =>
        new PortForward(config).portForward(namespace, pod, [port], socket, failures, socket),
    );
    if (typeof link === "function") return;
    link.on("close", () => socket.end());
    if (socket.destroyed) link.terminate();
    socket.on("close", () => {
        link.terminate();
    });
}

/** How much longer a call takes for opening a port-forward: TCP, TLS, a proxy and the WebSocket each cost round trips. */
export const dialMsOf = ({ roundTripMs }: Api): number => Math.round(8 * roundTripMs);

const ANSWER_MS = 1000;

/** Whether a request to a forwarded metrics port gets neither an answer nor an error. */
export function letsTimeOut(address: string, dialMs: number): Promise<boolean> {
    const signal = AbortSignal.timeout(ANSWER_MS + dialMs);
    return new Promise((resolve) => {
        get(`http://${address}${ALIVE_PATH}`, { agent: false, signal }, (response) => {
            response.destroy();
            resolve(false);
        }).on("error", () => {
            resolve(signal.aborted);
        });
    });
}
