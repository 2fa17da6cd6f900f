import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from "node:child_process";

/** Ends the child when this process exits. One that outlived us could act while the next run holds the lock. */
export function endAtExit(child: ChildProcess): void {
    const end = (): boolean => child.kill();
    // There is one listener for each child, which Node.js would take for a leak.
    process.setMaxListeners(0).once("exit", end);
    child.once("close", () => process.off("exit", end));
}

/** Starts a program in a process group of its own. The whole group gets SIGTERM at `end`, or when this process is gone. */
export function spawnGroup(
    program: string,
    args: string[],
    env: NodeJS.ProcessEnv,
): { child: ChildProcessWithoutNullStreams; end: () => void } {
    const child = spawn(program, args, { env, detached: true });
    if (child.pid === undefined) return { child, end: () => undefined };
    // A killed process sends no signal, but its pipes close. So a shell waits for that, and sends the signal.
    const guard = spawn("/bin/sh", ["-c", 'read -r _; kill -s TERM -- "-$0"', String(child.pid)], {
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
    });
    guard.on("error", () => child.kill());
    return { child, end: () => void guard.stdin.destroy() };
}
