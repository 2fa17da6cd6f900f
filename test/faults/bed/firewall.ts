// Cuts links in the campaign's own network namespace.
import { execFileSync } from "node:child_process";

let tables = 0;

/** Applies nftables rules to what this namespace sends. Returns how to take them away. */
export function filter(...rules: string[]) {
    const table = `inet cut${process.pid}_${tables++}`;
    execFileSync("nft", ["-f", "-"], {
        input: `table ${table} { chain out { type filter hook output priority 0; ${rules.join("; ")}; }; }\n`,
    });
    return () => execFileSync("nft", [`delete table ${table}`]);
}

export const drop = (...matches: string[]) => filter(...matches.map((match) => `${match} drop`));
