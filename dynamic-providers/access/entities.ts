// How a user and a role are checked, compared with etcd and written to it, whichever stack declares them.
import { isDeepStrictEqual } from "node:util";
import type { Access, KeyRange } from "../../etcd/client/access";
import type { Permission } from "../../etcd/client/permission";
import { checkRole, checkUser } from "../../spec/parts/access";
import type { Previewed } from "../../spec/unknown";

export interface UserFields {
    name: string;
    roles: string[];
    password?: string;
}

export interface RoleFields {
    name: string;
    permissions: Permission[];
}

/** What a delete must know to undo a resource's work. The copy in etcd has it too, for a successor with the same name. */
export interface Undo<Rights> {
    /** The rights that the user or role had when this stack took it over. Undefined if this stack made it. */
    found?: Rights;
    /** Whether this stack has set a password. Undefined where that is not known. */
    hasPassword?: boolean;
    /** Identifies the resource that wrote this. Earlier releases wrote none, and neither does a restore. */
    stamp?: string;
}

export interface Entity<Inputs, Rights> {
    kind: "user" | "role";
    /** The inputs that only this kind has. */
    keys: (keyof Inputs & string)[];
    check(news: Previewed<Inputs>): void;
    /** Undefined if the user or role does not exist. */
    rightsOf(access: Access, name: string): Promise<Rights | undefined>;
    isLive(access: Access, state: Inputs): Promise<boolean>;
    put(access: Access, news: Inputs, undo: Undo<Rights>, lastPassword?: string): Promise<void>;
    putBack(access: Access, name: string, found: Rights): Promise<void>;
    remove(access: Access, name: string): Promise<void>;
}

export const USER: Entity<UserFields, string[]> = {
    kind: "user",
    keys: ["roles", "password"],
    check: checkUser,
    rightsOf: (access, name) => access.rolesOf(name),
    async isLive(access, { name, roles, password }) {
        const held = await access.rolesOf(name);
        if (!held || !isDeepStrictEqual(new Set(held), new Set(roles))) return false;
        return password === undefined || !(await access.refuses(name, password));
    },
    async put(access, { name, roles, password }, { found, hasPassword }, lastPassword) {
        // etcd fixes at creation whether a user has a password. One that we took over keeps whichever it had.
        const isNewLogin = password === undefined ? hasPassword === true : hasPassword === false && !found;
        const existed = (await access.rolesOf(name)) !== undefined;
        await access.putUser(name, roles, password, isNewLogin);
        if (isNewLogin || !existed || password === undefined) return;
        // Setting a password ends the logins of the user's clients, even if the password is the same.
        const canTell = password === lastPassword || (await access.isEnabled());
        if (canTell && !(await access.refuses(name, password))) return;
        await access.changePassword(name, password);
        // etcd silently ignores that change for a user that was created with no password.
        if (await access.refuses(name, password)) await access.putUser(name, roles, password, true);
    },
    putBack: async (access, name, roles) => access.putUser(name, await access.existing(roles), undefined, false),
    remove: (access, name) => access.deleteUser(name),
};

export const ROLE: Entity<RoleFields, KeyRange[]> = {
    kind: "role",
    keys: ["permissions"],
    check: checkRole,
    rightsOf: (access, name) => access.rangesOf(name),
    isLive: (access, { name, permissions }) => access.hasExactly(name, permissions),
    put: (access, { name, permissions }) => access.putRole(name, permissions),
    putBack: (access, name, ranges) => access.putRole(name, ranges),
    remove: (access, name) => access.deleteRole(name),
};
