// A snapshot has the users, the rights and the auth switch of its day. They are brought up to date on this machine, so
// that the new cluster never serves with the old ones.
import { randomUUID } from "node:crypto";
import type { Admin } from "../etcd/admin";
import type { DatabaseFacts } from "../etcd/bolt";
import { CLIENT_NAME, ROOT } from "../etcd/pki";
import type { Revocation } from "../planner/types";
import type { DeclaredAccess, Identity } from "./cluster";
import { Copies, titleOf } from "./copies";

export interface SeedAccess extends DeclaredAccess {
    /** Undefined leaves it as the snapshot has it. */
    auth?: boolean;
    revoked: Revocation[];
    /** A password may have been changed since. The User gives it the present one later in the run. */
    voidsPasswords: boolean;
}

export function needsUpdate({ auth: found }: DatabaseFacts, { auth, revoked }: SeedAccess): boolean {
    const has = ({ kind, name }: Revocation): boolean =>
        kind !== "certificate" && (kind === "user" ? found.users : found.roles).includes(name);
    return found.isEnabled || auth === true || revoked.some(has);
}

/** Users that the snapshot brings, and that the program knows nothing of. */
export function undeclaredUsers({ auth }: DatabaseFacts, { users, revoked }: SeedAccess): string[] {
    const deleted = revoked.filter(({ kind }) => kind === "user");
    const known = [ROOT, CLIENT_NAME, ...[...users, ...deleted].map(({ name }) => name)];
    return auth.users.filter((name) => !known.includes(name));
}

/** Errors are words that follow the snapshot's name. */
export async function updateAccess(admin: Admin, wanted: SeedAccess, identity: Identity): Promise<void> {
    const { access } = admin;
    const copies = new Copies(admin, (await admin.status()).clusterId, identity);
    // Its resource would otherwise take it for someone else's. A full database takes no key, and that can wait.
    const markAsOurs = (kind: Revocation["kind"], name: string): Promise<void> =>
        copies.put({ title: titleOf(kind, name), revokes: [] }).catch(() => undefined);

    // A name that was deleted and declared again is made anew below, with none of what it had.
    for (const { kind, name } of wanted.revoked) {
        if (kind === "user") await access.deleteUser(name);
        if (kind === "role") await access.deleteRole(name);
    }
    for (const { name, permissions } of wanted.roles) {
        if (!(await access.rangesOf(name))) await markAsOurs("role", name);
        await access.putRole(name, permissions);
    }
    for (const { name, roles, hasPassword } of wanted.users) {
        const exists = (await access.rolesOf(name)) !== undefined;
        if (!exists) await markAsOurs("user", name);
        await access.putUser(name, await access.existing(roles), hasPassword ? randomUUID() : undefined, false);
        if (exists && hasPassword && wanted.voidsPasswords) await access.voidPassword(name);
    }

    if (!(wanted.auth ?? (await access.isEnabled()))) return access.disable();
    if (await access.hasOtherClientUser()) {
        throw new Error(
            `has a user called "${CLIENT_NAME}" with rights of its own, and that name is for the cluster's \`clientCert\`. ` +
                "Restore it with `auth: false`, and delete that user before you turn auth on",
        );
    }
    await access.enable();
}
