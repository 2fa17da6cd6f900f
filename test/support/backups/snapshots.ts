import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Bed } from "../bed";

/** By etcdctl, from a cluster without TLS. */
export async function saveSnapshot(bed: Bed, name: string) {
    const file = join(bed.folder, `${randomUUID()}.db`);
    await promisify(execFile)("etcdctl", ["--endpoints", bed.spec(name).clientUrl, "snapshot", "save", file]);
    return file;
}
