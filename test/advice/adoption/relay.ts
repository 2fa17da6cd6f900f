import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { Cleanup } from "../../support/system/scratch";

/** A TCP balancer that takes these URLs in turn. With one URL it is a port forward. `edit` changes what comes back. */
export async function relay(context: Cleanup, urls: string[], edit = (bytes: Buffer) => bytes) {
    const sockets = new Set<Socket>();
    let turn = 0;
    const server = createServer({ noDelay: true }, (caller) => {
        const member = connect({
            port: Number(new URL(urls[turn++ % urls.length]).port),
            host: "127.0.0.1",
            noDelay: true,
        });
        for (const socket of [caller, member]) sockets.add(socket.on("error", () => {}));
        caller.on("close", () => member.destroy()).pipe(member);
        member.on("close", () => caller.end()).on("data", (bytes) => caller.write(edit(bytes)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const close = () => {
        server.close();
        for (const socket of sockets) socket.destroy();
    };
    context.onTestFinished(close);
    return { url: `${new URL(urls[0]).protocol}//127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}
