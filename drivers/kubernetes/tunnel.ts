import { once } from "node:events";
import { createServer, type AddressInfo, type Socket } from "node:net";
import { Writable } from "node:stream";
import type { Api } from "./api";

/** A loopback port that leads to a pod's. Each connection finds whichever pod has that name by then. */
export class Tunnel {
    private readonly sockets = new Set<Socket>();
    private readonly server = createServer({ noDelay: true }, (socket) => {
        this.sockets.add(socket);
        socket.on("error", () => socket.destroy()).on("close", () => this.sockets.delete(socket));
        this.forward(socket).catch(() => socket.destroy());
    });
    readonly address: Promise<string>;

    constructor(
        private readonly api: Api,
        private readonly target: { namespace: string; pod: string; port: number },
    ) {
        this.address = once(this.server.listen(0, "127.0.0.1").unref(), "listening").then(
            () => `127.0.0.1:${(this.server.address() as AddressInfo).port}`,
        );
    }

    close(): void {
        this.server.close();
        for (const socket of this.sockets) socket.destroy();
    }

    private async forward(socket: Socket): Promise<void> {
        const { PortForward } = await import("@kubernetes/client-node/dist/portforward.js");
        const { namespace, pod, port } = this.target;
        // The kubelet tells of a closed port on a channel of its own, and leaves the connection open.
        const failures = new Writable({
            write(chunk: Buffer, _encoding, done): void {
                if (chunk.length > 0) socket.destroy();
                done();
            },
        });
        const link = await new PortForward(await this.api.kubeConfig()).portForward(
            namespace,
            pod,
            [port],
            socket,
            failures,
            socket,
        );
        if (typeof link === "function") return;
        link.on("close", () => socket.end());
        if (socket.destroyed) link.terminate();
        socket.on("close", () => {
            link.terminate();
        });
    }
}
