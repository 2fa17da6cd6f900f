import type { Backup } from "../spec/parts/backup";

/** A flat set of files. */
export interface Store {
    /** Throws if the store cannot be used. */
    list(prefix: string): Promise<string[]>;
    /** The file appears only if `content` ends without an error. */
    put(name: string, content: AsyncIterable<Buffer>): Promise<void>;
    delete(name: string): Promise<void>;
    /** The file's location, in the form that `restore.from` accepts. */
    locationOf(name: string): string;
}

export async function openStore({ directory = "", s3 }: Pick<Backup, "directory" | "s3">): Promise<Store> {
    return s3 ? new (await import("./s3.js")).S3Store(s3) : new (await import("./folder.js")).FolderStore(directory);
}
