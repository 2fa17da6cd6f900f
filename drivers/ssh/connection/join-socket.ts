import type { Socket } from "node:net";
import type { ClientChannel } from "ssh2";

/** Passes bytes both ways, and ends each side with the other. */
export function joinSocket(socket: Socket, channel: ClientChannel): void {
    // A channel that holds unread data would never close.
    const close = (): void => {
        channel.resume().close();
    };
    channel.on("error", () => socket.destroy()).on("close", () => socket.end());
    if (socket.destroyed) close();
    else socket.on("close", close).pipe(channel).pipe(socket);
}
