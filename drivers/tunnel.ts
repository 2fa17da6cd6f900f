import { once } from "node:events";
import { createServer, type AddressInfo, type Socket } from "node:net";

/** A loopback port. `forward` connects each incoming socket to the current destination. */
export class Tunnel {
    private readonly sockets = new Set<Socket>();
    private readonly server = createServer({ noDelay: true }, (socket) => {
        this.sockets.add(socket);
        socket.on("error", () => socket.destroy()).on("close", () => this.sockets.delete(socket));
        this.failure = undefined;
        this.forward(socket).catch((error: unknown) => {
            this.failure = error;
            socket.destroy();
        });
    });
    readonly address: Promise<string>;
    /** Why the latest socket could not be forwarded. Its client sees only that the socket has closed. */
    failure: unknown;

    constructor(private readonly forward: (socket: Socket) => Promise<void>) {
        this.address = once(this.server.listen(0, "127.0.0.1").unref(), "listening").then(
            () => `127.0.0.1:${(this.server.address() as AddressInfo).port}`,
        );
    }

    close(): void {
        this.server.close();
        for (const socket of this.sockets) socket.destroy();
    }
}
