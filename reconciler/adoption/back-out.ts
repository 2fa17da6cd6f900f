import type { Admin } from "../../etcd/client/admin";
import { ROOT } from "../../etcd/pki/pki";
import type { Identity } from "../../spec/spec";

/** Deletes our two users from an adopted cluster. If we turned auth on, and they are the only way in, auth goes off again. */
export async function withdrawLogins({ access, account }: Admin, identity: Identity): Promise<void> {
    const { passwords, adopted, hadAuth } = identity;
    if (!passwords) return;
    const hasTheirLogin =
        hadAuth ?? (adopted?.password !== undefined && !(await access.refuses(ROOT, adopted.password)));
    if (account && !hasTheirLogin) await access.disable();
    await access.deletePasswordUsers();
}
