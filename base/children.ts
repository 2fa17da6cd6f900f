import { setMaxListeners } from "node:events";

const exiting = new AbortController();
setMaxListeners(0, exiting.signal);
process.once("exit", () => {
    exiting.abort();
});

/** Aborts when this process exits. A child process that outlived us could act while the next run holds the lock. */
export const exitSignal: AbortSignal = exiting.signal;
