import type { Admin } from "../../etcd/client/admin";
import { ROOT } from "../../etcd/pki/pki";
import type { Identity } from "../../spec/spec";

/** Deletes our two users from an adopted cluster. If they are the only way in, it was we who turned auth on. */
export async function withdrawLogins({ access, account }: Admin, { passwords, adopted }: Identity): Promise<void> {
    if (!passwords) return;
    const hasTheirLogin = adopted?.password !== undefined && !(await access.refuses(ROOT, adopted.password));
    if (account && !hasTheirLogin) await access.disable();
    await access.deletePasswordUsers();
}
