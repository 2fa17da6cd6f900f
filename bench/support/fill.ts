import { randomBytes } from "node:crypto";
import type { Admin } from "../../etcd/client/admin";

const VALUE_BYTES = 100_000;
const WRITERS = 8;

export async function fill(admin: Admin, megabytes: number): Promise<void> {
    const write = async (writer: number): Promise<void> => {
        for (let count = 0; (await admin.status()).size < megabytes * 1e6; count++)
            await admin.put(`${writer}/${count}`, randomBytes(VALUE_BYTES / 2).toString("hex"));
    };
    await Promise.all(Array.from({ length: WRITERS }, (_, writer) => write(writer)));
}
