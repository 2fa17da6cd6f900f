import { once } from "node:events";
import { createServer } from "node:net";

// Below the ports of `local()`, and those that the kernel gives to outgoing connections, which could take one before its
// server has started. Each of up to six workers has a range of its own.
const RANGE = 500;
const FIRST = 7000 + RANGE * (Number(process.env.VITEST_POOL_ID ?? 0) % 6);
let tried = 0;

export async function freePorts(count: number) {
    const ports: number[] = [];
    while (ports.length < count) {
        const port = FIRST + (tried++ % RANGE);
        const server = createServer().listen(port, "127.0.0.1");
        if (!(await once(server, "listening").catch(() => false))) continue;
        await once(server.close(), "close");
        ports.push(port);
    }
    return ports;
}
