import { createServer } from "node:http";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";

/** The address of a registry that has no image, for the bed's own node. */
export async function startEmptyRegistry(context: Cleanup) {
    const server = createServer((_request, response) => response.writeHead(404).end());
    context.onTestFinished(() => server.closeAllConnections());
    return `localhost:${await listen(context, server)}`;
}
