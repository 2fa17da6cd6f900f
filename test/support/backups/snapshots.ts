import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { requestKeyOf } from "../../../spec/parts/restore";
import type { Bed } from "../bed";

/** By etcdctl, from a cluster without TLS. */
export async function saveSnapshot(bed: Bed, name: string) {
    const file = join(bed.folder, `${randomUUID()}.db`);
    await promisify(execFile)("etcdctl", ["--endpoints", bed.spec(name).clientUrl, "snapshot", "save", file]);
    return file;
}

/** The argument `restore: { from, id }`, as a run takes it. */
export const restoreOf = (from: string, id?: string) => ({ restore: { key: requestKeyOf(from, id), from, id } });

/** A `backup` in the bed's folder. */
export const backupOf = (bed: Bed) => ({
    backup: { directory: join(bed.folder, "my backups"), keep: 1 },
    slug: "main",
});

/** The paths of the snapshots in that `backup`. */
export function backupsOf(bed: Bed) {
    const { directory } = backupOf(bed).backup;
    return readdirSync(directory).map((name) => join(directory, name));
}
