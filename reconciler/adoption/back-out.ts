import type { Admin } from "../../etcd/client/admin";
import { ROOT } from "../../etcd/pki/pki";
import type { Identity } from "../../spec/spec";
import type { Records } from "../stored/records";

/**
 * Deletes our keys and our two users from an adopted cluster. If we turned auth on, and its owner has no working
 * password, auth goes off first: once the keys are gone, no later run comes back here.
 */
export async function backOut({ access, account }: Admin, records: Records, identity: Identity): Promise<void> {
    const { passwords, adopted, hadAuth } = identity;
    if (!passwords) return records.erase();
    const hasTheirLogin =
        hadAuth ?? (adopted?.password !== undefined && !(await access.refuses(ROOT, adopted.password)));
    if (account && !hasTheirLogin) await access.disable();
    await records.erase();
    await access.deletePasswordUsers();
}
