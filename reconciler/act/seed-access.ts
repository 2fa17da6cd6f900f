// A snapshot has the users, roles and auth switch of the day it was taken. They are brought up to date on this machine,
// so that the new cluster never serves with the old ones.
import { randomUUID } from "node:crypto";
import type { Admin } from "../../etcd/client/admin";
import { PACKAGE_USER } from "../../etcd/client/login";
import type { DatabaseFacts } from "../../etcd/database/facts";
import { CLIENT_NAME, ROOT } from "../../etcd/pki/pki";
import type { DeclaredAccess, Identity } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import { Copies, titleOf } from "../stored/copies";

export interface SeedAccess extends DeclaredAccess {
    /** Undefined leaves auth as the snapshot has it. */
    auth?: boolean;
    revoked: Revocation[];
    /** A survivor's database is up to date already. With `first-restore`, the snapshot replaces no cluster in use. */
    origin: "survivor" | "restore" | "first-restore";
}

type Named = Pick<Revocation, "kind" | "name">;

const holds = ({ auth }: DatabaseFacts, { kind, name }: Named): boolean =>
    (kind === "user" || kind === "role") && (kind === "user" ? auth.users : auth.roles).includes(name);

const declaredIn = ({ users, roles }: DeclaredAccess): Named[] => [
    ...users.map(({ name }) => ({ kind: "user" as const, name })),
    ...roles.map(({ name }) => ({ kind: "role" as const, name })),
];

function undeclaredDeletions(wanted: SeedAccess): Named[] {
    const declared = declaredIn(wanted);
    return wanted.revoked.filter(
        (gone) => !declared.some(({ kind, name }) => kind === gone.kind && name === gone.name),
    );
}

export function needsUpdate(facts: DatabaseFacts, wanted: SeedAccess): boolean {
    const affected = [...wanted.revoked, ...(wanted.origin === "first-restore" ? declaredIn(wanted) : [])];
    return (
        facts.auth.isEnabled ||
        wanted.auth === true ||
        facts.auth.users.includes(PACKAGE_USER) ||
        (wanted.isPartial === true && facts.auth.users.length + facts.auth.roles.length > 0) ||
        affected.some((named) => holds(facts, named))
    );
}

/** The titles of the deleted users and roles that the database still has, and will lose for good. */
export function deletedAgain(facts: DatabaseFacts, wanted: SeedAccess): string[] {
    const held = undeclaredDeletions(wanted).filter((named) => holds(facts, named));
    return [...new Set(held.map(({ kind, name }) => titleOf(kind, name)))];
}

/** Users that the snapshot brings, and that neither the spec nor the status knows of. */
export function undeclaredUsers({ auth }: DatabaseFacts, { users, revoked }: SeedAccess): string[] {
    const deleted = revoked.filter(({ kind }) => kind === "user");
    const known = [ROOT, CLIENT_NAME, PACKAGE_USER, ...[...users, ...deleted].map(({ name }) => name)];
    return auth.users.filter((name) => !known.includes(name));
}

/** An error's message completes a sentence that begins with the snapshot's name. */
export async function updateAccess(
    admin: Admin,
    facts: DatabaseFacts,
    wanted: SeedAccess,
    identity: Identity,
): Promise<void> {
    const { access } = admin;
    const isCurrent = wanted.origin === "survivor";
    // After a restore, a name that was deleted and declared again is made anew, with none of what it had.
    for (const { kind, name } of isCurrent ? undeclaredDeletions(wanted) : wanted.revoked) {
        if (kind === "user") await access.deleteUser(name);
        if (kind === "role") await access.deleteRole(name);
    }
    if (!isCurrent) await applyDeclared(admin, facts, wanted, identity);
    // These two passwords have all rights, and are another cluster's or may have been rotated since.
    if (!isCurrent && (await access.rolesOf(PACKAGE_USER))) await access.deletePasswordUsers();

    const isEnabled = await access.isEnabled();
    if (!(wanted.auth ?? isEnabled)) return access.disable();
    if (isCurrent && isEnabled && !identity.passwords) return;
    if (await access.hasOtherClientUser()) {
        throw new Error(
            `has a user called "${CLIENT_NAME}" with rights of its own, and that name is for the cluster's \`clientCert\`. ` +
                "Restore it with `auth: false`, and delete that user before you turn auth on",
        );
    }
    await access.enable(identity.passwords);
}

async function applyDeclared(
    admin: Admin,
    facts: DatabaseFacts,
    wanted: SeedAccess,
    identity: Identity,
): Promise<void> {
    const { access } = admin;
    const copies = new Copies(admin, (await admin.status()).clusterId, identity);
    const { users, roles, origin, isPartial } = wanted;
    // Without a copy, the front end would take the user or role for someone else's, and never revoke it.
    const markAsOurs = async (kind: Revocation["kind"], name: string): Promise<void> => {
        // A full database takes no key, and that must not stop a restore.
        await copies.put({ title: titleOf(kind, name), revokes: [] }).catch(() => undefined);
    };
    const isFirst = origin === "first-restore";
    if (isPartial) await suspendOwn(admin, copies);
    if (isPartial && isFirst) {
        // Any of them may turn out to be declared.
        for (const name of undeclaredUsers(facts, wanted)) await markAsOurs("user", name);
        for (const name of facts.auth.roles) if (name !== ROOT) await markAsOurs("role", name);
    }
    for (const { name, permissions } of roles) {
        if (isFirst || (await access.rangesOf(name)) === undefined) await markAsOurs("role", name);
        await access.putRole(name, permissions);
    }
    for (const { name, roles: granted, hasPassword } of users) {
        const exists = (await access.rolesOf(name)) !== undefined;
        if (isFirst || !exists) await markAsOurs("user", name);
        await access.putUser(name, await access.existing(granted), hasPassword ? randomUUID() : undefined, false);
        // The password may have changed since the snapshot. The front end sets the current one afterwards.
        if (exists && hasPassword) await access.voidPassword(name);
    }
}

/** The rights of the users and roles that this stack has made are not known yet, so they have none until they are. */
async function suspendOwn({ access }: Admin, copies: Copies): Promise<void> {
    for (const { of, found, hasPassword } of await copies.ofAnyCluster()) {
        if (!of || found) continue;
        if (of.kind === "role" && (await access.rangesOf(of.name))) await access.putRole(of.name, []);
        if (of.kind !== "user" || !(await access.rolesOf(of.name))) continue;
        await access.putUser(of.name, [], undefined, false);
        if (hasPassword) await access.voidPassword(of.name);
    }
}
