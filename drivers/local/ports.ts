// A parked or stopped node binds no port, so a file reserves its ports. All of a user's clusters keep these files
// in one folder, and creating a file is atomic.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdir, rm, rmdir, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { hasCode } from "../../base/errors";
import type { Ports } from "../../etcd/config/ports";
import { stateFolder } from "./state-folder";

// Below the range from which Linux and macOS give ports to outgoing connections, so that none of those can take a
// stopped member's port.
const FIRST_PORT = 10_000;
const LAST_PORT = 29_999;
const TRIES = 500;

export const reservationOf = (clientPort: number): string => join(stateFolder(), `ports-${clientPort}`);

/** Three free ports in a row, and the file that reserves them. */
export async function reservePorts(host: string, node: string): Promise<{ ports: Ports; reservation: string }> {
    for (let tries = 0; tries < TRIES; tries++) {
        const client = FIRST_PORT + 3 * randomInt(Math.floor((LAST_PORT - FIRST_PORT) / 3));
        const reservation = reservationOf(client);
        if (!(await createOnce(reservation, `${node}\n`))) continue;
        // Probe only after reserving. Probing binds the port, which could keep the node that owns it from starting.
        const ports = { client, peer: client + 1, metrics: client + 2 };
        const free = await Promise.all(Object.values(ports).map((port) => isFree(host, port)));
        if (!free.includes(false)) return { ports, reservation };
        await rm(reservation);
    }
    throw new Error(`Found no three free ports in a row on ${host}, from ${FIRST_PORT} to ${LAST_PORT}.`);
}

export async function freePorts(reservation: string): Promise<void> {
    await rm(reservation, { force: true });
    await rmdir(dirname(reservation)).catch((error: unknown) => {
        if (!hasCode(error, "ENOENT", "ENOTEMPTY", "EEXIST", "EBUSY")) throw error;
    });
}

async function createOnce(file: string, content: string): Promise<boolean> {
    try {
        await mkdir(dirname(file), { recursive: true });
        await writeFile(file, content, { flag: "wx" });
        return true;
    } catch (error) {
        // ENOENT: the folder is deleted with its last reservation.
        if (hasCode(error, "EEXIST", "ENOENT")) return false;
        throw error;
    }
}

async function isFree(host: string, port: number): Promise<boolean> {
    const server = createServer((socket) => socket.destroy());
    try {
        await once(server.listen(port, host), "listening");
    } catch (error) {
        if (hasCode(error, "EADDRINUSE")) return false;
        throw error;
    }
    await once(server.close(), "close");
    return true;
}
