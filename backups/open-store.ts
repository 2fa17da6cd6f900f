import { dirname } from "node:path";
import { isInS3 } from "../spec/parts/restore";
import type { Backup } from "../spec/parts/backup";
import type { Store } from "./store";

export async function openStore({ directory = "", s3 }: Pick<Backup, "directory" | "s3">): Promise<Store> {
    return s3 ? (await import("./s3.js")).S3Store.at(s3) : new (await import("./folder.js")).FolderStore(directory);
}

/** The folder that this path or `s3://` URL is in. */
export function storeHolding(location: string, backup: Backup | undefined): Promise<Store> {
    if (!isInS3(location)) return openStore({ directory: dirname(location) });
    const [, bucket = "", prefix = ""] = /^s3:\/\/([^/]+)\/(.*\/)?/.exec(location) ?? [];
    return openStore({ s3: { ...backup?.s3, bucket, prefix } });
}
