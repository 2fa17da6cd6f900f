// The tmpfs that a trial's nodes share.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, statfsSync } from "node:fs";
import { until } from "../../support/scratch";

const ROOMY = "size=4g";
const SPARE_BYTES = 16 * 1024;

/** Returns how to unmount it. */
export function mountDisk(folder: string) {
    mkdirSync(folder);
    execFileSync("mount", ["-t", "tmpfs", "-o", ROOMY, "nodes", folder]);
    return () => execFileSync("umount", ["--lazy", folder]);
}

/** Returns how to make room again. */
export async function fillDisk(folder: string) {
    // A tmpfs refuses a size below what it holds by then, and a member that starts takes 128 MB for its log.
    await until("the disk has shrunk to what it holds", () => {
        const { blocks, bfree, bsize } = statfsSync(folder);
        const size = (blocks - bfree) * bsize + SPARE_BYTES;
        return spawnSync("mount", ["-o", `remount,size=${size}`, folder]).status === 0;
    });
    return () => execFileSync("mount", ["-o", `remount,${ROOMY}`, folder]);
}
