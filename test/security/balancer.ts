// Stands in for the endpoint that `local()` lacks: a TCP load balancer that checks `/readyz`.
import { connect, createServer } from "node:net";
import type { Cleanup } from "../support/system/scratch";
import type { Stack } from "../support/stack";
import { listen } from "../support/clients/listen";

/** Returns its address. */
export async function startBalancer(context: Cleanup, stack: Stack) {
    const ifReady = async (folder: string) => {
        // A node's folder ends in its client port, and its metrics port is two higher.
        const port = Number(folder.split("-").at(-1));
        const response = await fetch(`http://127.0.0.1:${port + 2}/readyz`, { signal: AbortSignal.timeout(2000) });
        const page = await response.text();
        return response.ok ? port : Promise.reject(new Error(page));
    };
    const server = createServer(async (socket) => {
        socket.on("error", () => socket.destroy());
        try {
            const inner = connect(await Promise.any(stack.nodeFolders().map(ifReady)), "127.0.0.1");
            inner.on("error", () => socket.destroy());
            socket.on("close", () => inner.destroy());
            socket.pipe(inner).pipe(socket);
        } catch {
            socket.destroy();
        }
    });
    return `127.0.0.1:${await listen(context, server)}`;
}
