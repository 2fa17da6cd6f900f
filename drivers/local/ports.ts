import { randomInt } from "node:crypto";
import { createServer } from "node:net";
import { hasCode } from "../../etcd/errors";

// Below the range from which Linux and macOS give ports to outgoing connections, so that none of those can take a
// stopped member's port.
const FIRST_PORT = 10_000;
const LAST_PORT = 29_999;
const TRIES = 500;

export type Ports = Record<"client" | "peer" | "metrics", number>;

/** A parked node does not hold its ports yet. */
const promised = new Set<number>();

/** Three free ports in a row. `taken` lists the client ports of other nodes, which may be stopped. */
export async function choosePorts(host: string, taken: readonly number[]): Promise<Ports> {
    for (let tries = 0; tries < TRIES; tries++) {
        const client = FIRST_PORT + 3 * randomInt(Math.floor((LAST_PORT - FIRST_PORT) / 3));
        if (promised.has(client) || taken.includes(client)) continue;
        promised.add(client);
        const ports = { client, peer: client + 1, metrics: client + 2 };
        const free = await Promise.all(Object.values(ports).map((port) => isFree(host, port)));
        if (!free.includes(false)) return ports;
    }
    throw new Error(`Found no three free ports in a row on ${host}, from ${FIRST_PORT} to ${LAST_PORT}.`);
}

function isFree(host: string, port: number): Promise<boolean> {
    return new Promise((resolve, reject) => {
        const server = createServer((socket) => socket.destroy());
        server.once("error", (error) => {
            if (hasCode(error, "EADDRINUSE")) resolve(false);
            else reject(error);
        });
        server.listen(port, host, () => {
            server.close(() => {
                resolve(true);
            });
        });
    });
}
