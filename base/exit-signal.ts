import { setMaxListeners } from "node:events";

const exiting = new AbortController();
setMaxListeners(0, exiting.signal);
process.once("exit", () => {
    exiting.abort();
});

/** For a helper program, which could otherwise still act once the next run holds the lock. */
export const exitSignal: AbortSignal = exiting.signal;
