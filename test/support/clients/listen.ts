import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import type { Cleanup } from "../system/scratch";

/** Listens on a free port until the test ends, and returns that port. */
export async function listen(context: Cleanup, server: Server & { closeAllConnections?(): void }, host = "127.0.0.1") {
    await once(server.listen(0, host), "listening");
    context.onTestFinished(() => void (server.close(), server.closeAllConnections?.()));
    return (server.address() as AddressInfo).port;
}
