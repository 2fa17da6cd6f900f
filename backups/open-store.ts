import type { Backup } from "../spec/parts/backup";
import type { Store } from "./store";

export async function openStore({ directory = "", s3 }: Pick<Backup, "directory" | "s3">): Promise<Store> {
    return s3 ? (await import("./s3.js")).S3Store.at(s3) : new (await import("./folder.js")).FolderStore(directory);
}
