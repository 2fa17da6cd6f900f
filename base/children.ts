import type { ChildProcess } from "node:child_process";

/** Ends the child when this process exits. One that outlived us could act while the next run holds the lock. */
export function endAtExit(child: ChildProcess): void {
    const end = (): boolean => child.kill();
    // There is one listener for each SSH connection, which Node.js would take for a leak.
    process.setMaxListeners(0).once("exit", end);
    child.once("close", () => process.off("exit", end));
}
