import { execFileSync, type ExecFileSyncOptions } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "./stack";

/** Runs a script of alone/ in a process of its own, since pods and machines need their own namespaces. */
export function measureOn(platform: string, script: string): unknown {
    const runner = join(ROOT, "tools", platform === "local" ? "" : platform, "run");
    const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] } satisfies ExecFileSyncOptions;
    return JSON.parse(execFileSync(runner, ["tsx", join(ROOT, "bench/alone", script), platform], options));
}
