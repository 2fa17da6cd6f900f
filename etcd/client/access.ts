// etcd's users and roles. Each change reads the current state and applies only the difference, so it is safe to repeat.
import { randomUUID } from "node:crypto";
import { Range, type AuthClient, type IPermission } from "etcd3";
import { messageOf } from "../../base/errors";
import { PACKAGE_USER, type Passwords } from "./login";
import type { Permission } from "./permission";
import { CLIENT_NAME, ROOT } from "../pki/pki";

/** Hashing a password takes as long as the cluster's `bcrypt-cost` says. */
const PASSWORD_DEADLINE_MS = 30_000;
const TYPES = { read: "Read", write: "Write", readwrite: "Readwrite" } as const;

/** A permission as etcd has it, on any range of keys. Its ends are in base64. */
export interface KeyRange {
    permType: IPermission["permType"];
    start: string;
    end: string;
}

/** A user that is missing has "no rights". One with roles, and without `root`, is "someone else's". */
export type ClientUser = "all rights" | "no rights" | "someone else's";

export class Access {
    constructor(private readonly auth: AuthClient) {}

    async isEnabled(): Promise<boolean> {
        return (await this.auth.authStatus()).enabled;
    }

    /** Turns auth on. The package's own login and the one in the cluster's outputs keep their full rights. */
    async enable(passwords?: Passwords): Promise<void> {
        await this.putOwnUsers(passwords);
        await this.auth.authEnable();
    }

    /** Grants all rights to the users that the package and the cluster's `clientCert` log in as. */
    async putOwnUsers(passwords?: Passwords): Promise<void> {
        const roles = await this.rolesOf(CLIENT_NAME);
        // Callers have looked before, but someone may have made the user since.
        if (standingOf(roles) === "someone else's")
            throw new Error(`etcd has a user called "${CLIENT_NAME}" that this stack did not make`);
        await unless("already exists", this.auth.roleAdd({ name: ROOT }));
        // A `client` user with no role may be a killed run's, or someone else's. Its password must not gain our rights.
        if (roles?.length === 0) await this.voidPassword(CLIENT_NAME);
        for (const user of [ROOT, CLIENT_NAME]) {
            await unless("already exists", this.auth.userAdd({ name: user, options: { no_password: true } }));
            await this.auth.userGrantRole({ user, role: ROOT });
        }
        // One at a time, so that the other always lets a run in.
        for (const [name, password] of passwords ? loginsOf(passwords) : []) await this.putRootLogin(name, password);
    }

    /** Whether both users have all rights and their present passwords. Auth must be on. */
    async hasPasswords(passwords: Passwords): Promise<boolean> {
        const checks = loginsOf(passwords).map(
            async ([name, password]) =>
                (await this.rolesOf(name))?.includes(ROOT) && !(await this.refuses(name, password)),
        );
        return (await Promise.all(checks)).every(Boolean);
    }

    /** The package's own user goes last, since this call may be logged in as it. */
    async deletePasswordUsers(): Promise<void> {
        for (const name of [CLIENT_NAME, PACKAGE_USER]) await this.deleteUser(name);
    }

    /** The password comes before the role, so that nobody else's password ever has all rights. */
    private async putRootLogin(name: string, password: string): Promise<void> {
        const isChecked = (await this.isEnabled()) && (await this.rolesOf(name)) !== undefined;
        if (isChecked && (await this.refuses(name, password))) await this.changePassword(name, password);
        // etcd silently ignores that change for a user that was created with no password.
        await this.putUser(name, [ROOT], password, !isChecked || (await this.refuses(name, password)));
    }

    /** The standing of the user that the cluster's `clientCert` logs in as. */
    async clientUser(): Promise<ClientUser> {
        return standingOf(await this.rolesOf(CLIENT_NAME));
    }

    /** Whether a user with the name of `clientCert` has been given rights of its own. */
    async hasOtherClientUser(): Promise<boolean> {
        return (await this.clientUser()) === "someone else's";
    }

    async disable(): Promise<void> {
        await this.auth.authDisable();
    }

    /** Undefined if there is no such user. */
    async rolesOf(name: string): Promise<string[] | undefined> {
        return (await unless("user name not found", this.auth.userGet({ name })))?.roles;
    }

    /** With `isNewLogin` the user is recreated, since etcd decides at creation whether a user can have a password. */
    async putUser(name: string, roles: string[], password: string | undefined, isNewLogin: boolean): Promise<void> {
        // A missing role must fail the change before any right is revoked.
        for (const role of roles.filter((given) => given !== ROOT)) {
            if (!(await this.grantsOf(role))) throw new NoSuchRole(role);
        }
        if (isNewLogin) await this.deleteUser(name);
        const options = { no_password: password === undefined };
        const held = await this.rolesOf(name);
        if (!held) await this.auth.userAdd({ name, password, options }, slowCall());
        for (const role of roles) if (!held?.includes(role)) await this.auth.userGrantRole({ user: name, role });
        for (const role of held ?? []) if (!roles.includes(role)) await this.auth.userRevokeRole({ name, role });
    }

    /** Whether etcd rejects this password. It checks passwords only while auth is on. */
    async refuses(name: string, password: string): Promise<boolean> {
        const login = unless("authentication is not enabled", this.auth.authenticate({ name, password }, slowCall()));
        return !(await unless(
            /authentication failed|no password user/,
            login.then(() => true),
        ));
    }

    async changePassword(name: string, password: string): Promise<void> {
        await this.auth.userChangePassword({ name, password }, slowCall());
    }

    /** Sets a random password that nobody knows. A passwordless user stays passwordless. */
    async voidPassword(name: string): Promise<void> {
        await this.changePassword(name, randomUUID());
    }

    async deleteUser(name: string): Promise<void> {
        await unless("user name not found", this.auth.userDelete({ name }));
    }

    async hasExactly(role: string, permissions: Permission[]): Promise<boolean> {
        const held = await this.grantsOf(role);
        const wanted = permissions.map(toGrant);
        return held?.length === wanted.length && wanted.every((grant) => held.some((other) => isSame(grant, other)));
    }

    /** Undefined if there is no such role. */
    async rangesOf(role: string): Promise<KeyRange[] | undefined> {
        return (await this.grantsOf(role))?.map(({ permType, key, range_end }) => ({
            permType,
            start: key.toString("base64"),
            end: range_end.toString("base64"),
        }));
    }

    /** Returns the roles in this list that exist. */
    async existing(roles: string[]): Promise<string[]> {
        const { roles: all } = await this.auth.roleList();
        return roles.filter((role) => role === ROOT || all.includes(role));
    }

    async putRole(role: string, permissions: (Permission | KeyRange)[]): Promise<void> {
        const held = await this.grantsOf(role);
        if (!held) await this.auth.roleAdd({ name: role });
        const wanted = permissions.map(toGrant);
        // Grants first, so that a client whose range is being widened is never refused.
        for (const perm of wanted) {
            if (!held?.some((other) => isSame(perm, other))) await this.auth.roleGrantPermission({ name: role, perm });
        }
        for (const { key, range_end } of (held ?? []).filter((old) => !wanted.some((perm) => hasSameKeys(perm, old)))) {
            await this.auth.roleRevokePermission({ role, key, range_end });
        }
    }

    async deleteRole(role: string): Promise<void> {
        await unless("role name not found", this.auth.roleDelete({ role }));
    }

    private async grantsOf(role: string): Promise<IPermission[] | undefined> {
        return (await unless("role name not found", this.auth.roleGet({ role })))?.perm;
    }
}

export class NoSuchRole extends Error {
    constructor(role: string) {
        super(`\`roles\` has "${role}", and etcd has no such role`);
    }
}

const loginsOf = ({ own, client }: Passwords): [name: string, password: string][] => [
    [PACKAGE_USER, own],
    [CLIENT_NAME, client],
];

function standingOf(roles: string[] = []): ClientUser {
    if (roles.includes(ROOT)) return "all rights";
    return roles.length === 0 ? "no rights" : "someone else's";
}

const slowCall = (): { deadline: number } => ({ deadline: Date.now() + PASSWORD_DEADLINE_MS });
const hasSameKeys = (a: IPermission, b: IPermission): boolean => a.key.equals(b.key) && a.range_end.equals(b.range_end);
const isSame = (a: IPermission, b: IPermission): boolean => hasSameKeys(a, b) && a.permType === b.permType;

function toGrant(permission: Permission | KeyRange): IPermission {
    if ("permType" in permission) {
        const { permType, start, end } = permission;
        return { permType, key: Buffer.from(start, "base64"), range_end: Buffer.from(end, "base64") };
    }
    const permType = TYPES[permission.access];
    if ("key" in permission) return { permType, key: Buffer.from(permission.key), range_end: Buffer.alloc(0) };
    const { start, end } = Range.prefix(permission.prefix);
    return { permType, key: start, range_end: end };
}

async function unless<Result>(refusal: string | RegExp, call: Promise<Result>): Promise<Result | undefined> {
    try {
        return await call;
    } catch (error) {
        if (new RegExp(refusal).test(messageOf(error))) return undefined;
        throw error;
    }
}
