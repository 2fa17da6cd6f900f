// Whether a database with no write-ahead log may hold data. A failed start on an empty disk leaves a blank database.
import { readFile, stat } from "node:fs/promises";
import { ifPresent } from "../base/files";
import { quote } from "../base/quote";

/** A blank database is just over 16 MiB, so a larger file need not be read. */
const BLANK_AT_MOST_BYTES = 20 * 1024 * 1024;
/** etcd stores this key with the first entry that it applies. */
const SIGN_OF_USE = "consistent_index";

export async function wasUsed(database: string): Promise<boolean> {
    const size = (await ifPresent(stat(database)))?.size ?? 0;
    return size > BLANK_AT_MOST_BYTES || (await ifPresent(readFile(database)))?.includes(SIGN_OF_USE) === true;
}

/** The same test as a shell condition. A file that cannot be read counts as used. */
export function wasUsedScript(database: string): string {
    const file = quote(database);
    return `{ [ -e ${file} ] && { [ "$(wc -c <${file})" -gt ${BLANK_AT_MOST_BYTES} ] || grep -qF ${SIGN_OF_USE} ${file} || [ $? != 1 ]; }; }`;
}
