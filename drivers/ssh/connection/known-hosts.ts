// What OpenSSH already knows of a host. `ssh-keygen` does the search, since entries may be hashed or hold patterns.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { hasCode, messageOf } from "../../../base/errors";
import { hasHostKey, parseHostKeys } from "./host-key";
import type { SshTarget } from "./login";

const DEADLINE_MS = 10_000;

export interface KnownKeys {
    /** In the format of the `hostKey` argument. Undefined if known_hosts has no key for the host. */
    hostKey?: string;
    /** Fingerprints. */
    revoked: string[];
}

/** The host's name as known_hosts spells it. */
export const entryNameOf = ({ address, port }: SshTarget): string =>
    port === 22 ? address.toLowerCase() : `[${address.toLowerCase()}]:${port}`;

export async function knownKeysOf(target: SshTarget): Promise<KnownKeys> {
    const files = [join(homedir(), ".ssh", "known_hosts"), "/etc/ssh/ssh_known_hosts"].filter(existsSync);
    const found = await Promise.all(files.map((file) => search(file, entryNameOf(target))));
    const lines = found.flatMap((text) => text.split("\n"));
    // Ed25519 first, as with a host that is not known, so that every resource on one machine pins the same key.
    const keys = lines.filter(hasHostKey).sort((a, b) => Number(isEd25519(b)) - Number(isEd25519(a)));
    const revoked = lines.flatMap((line) => /^\s*@revoked\s(.*)/.exec(line)?.[1] ?? []).filter(hasHostKey);
    return {
        hostKey: keys.join("\n") || undefined,
        revoked: revoked.flatMap((line) => parseHostKeys(line).fingerprints),
    };
}

const isEd25519 = (line: string): boolean => /\sssh-ed25519\s/.test(line);

async function search(file: string, name: string): Promise<string> {
    try {
        return (await promisify(execFile)("ssh-keygen", ["-F", name, "-f", file], { timeout: DEADLINE_MS })).stdout;
    } catch (error) {
        // ssh-keygen exits with 1 if it finds no entry.
        if (hasCode(error, "1")) return "";
        const cause = hasCode(error, "ENOENT") ? "`ssh-keygen` is not installed" : messageOf(error).trim();
        throw new Error(`Could not look for ${name} in ${file}: ${cause}. Fix that, or pass its \`hostKey\`.`, {
            cause: error,
        });
    }
}
