// A machine that loses power does not close its connections, so only silence reveals it.
import type { Duplex } from "node:stream";

const PING_MS = 2000;
const SILENT_PINGS = 4;

/**
 * ssh2 sends the pings, but must not judge them. It counts only their replies, and on a slow link a ping or its reply
 * waits behind megabytes of data.
 */
export const PINGS = { keepaliveInterval: PING_MS, keepaliveCountMax: Infinity };

/** Any byte counts as life. During an upload, sshd acknowledges about every 128 kB. */
export function endWhenSilent(sock: Duplex): void {
    // Counted in ticks, so that a pause of this process is not taken for the machine's silence.
    let silent = 0;
    const timer = setInterval(() => {
        if (++silent < SILENT_PINGS) return;
        clearInterval(timer);
        sock.destroy();
    }, PING_MS).unref();
    sock.on("data", () => {
        silent = 0;
        timer.refresh();
    }).on("close", () => {
        clearInterval(timer);
    });
}
