// The keys by which a restore or a recovery is known to have run. They are a stored format.
// The planner imports this file, so it must import nothing.

export const recoveryKey = (name: string): string => `recover:${name}`;

export const isRecoveryKey = (key: string): boolean => key.startsWith(recoveryKey(""));

/** `request` is a digest of the argument as it is written, and `content` one of the file. A key of format 1 has no `content`. */
export function restoreKey(request: string, content?: string): string {
    return ["restore", request, content].filter(Boolean).join(":");
}

export function partsOfRestoreKey(key: string): { request?: string; content?: string } {
    const [kind, request, content] = key.split(":");
    return kind === "restore" ? { request, content } : {};
}
