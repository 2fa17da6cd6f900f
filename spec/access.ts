// Checks of what a User or a Role is given. Each passes what is not known yet.
import { ACCESS_KINDS } from "../etcd/client/permission";
import { CLIENT_NAME, ROOT } from "../etcd/pki/pki";
import { shown } from "../base/shown";
import { UNKNOWN } from "./unknown";

/** The most that a certificate's common name may hold. */
const NAME_LENGTH = 64;
/** bcrypt reads no more. */
const PASSWORD_BYTES = 72;

function checkName(argument: string, name: unknown): void {
    if (typeof name === "string" && /^\P{Cc}+$/u.test(name) && name.length <= NAME_LENGTH) return;
    throw new Error(`\`${argument}\` is ${shown(name)}. Give a name of 1 to ${NAME_LENGTH} characters.`);
}

export function checkUserName(argument: string, name: unknown): string {
    checkName(argument, name);
    if (name !== ROOT && name !== CLIENT_NAME) return String(name);
    const owner = name === ROOT ? "the package manages the cluster as" : "the cluster's `clientCert` is";
    throw new Error(
        `\`${argument}\` is "${name}", the user that ${owner}. Give another, and its User \`roles: ["root"]\` if it needs all rights.`,
    );
}

export function checkUser({ name, roles, password }: Partial<Record<"name" | "roles" | "password", unknown>>): void {
    checkUserName("name", name);
    for (const [index, role] of listOf("roles", roles).entries()) checkName(`roles[${index}]`, role);
    if (password === undefined) return;
    if (typeof password !== "string" || password === "" || Buffer.byteLength(password) > PASSWORD_BYTES) {
        throw new Error(
            `\`password\` must be text of 1 to ${PASSWORD_BYTES} bytes. Leave it out for a user with none.`,
        );
    }
}

export function checkRole({ name, permissions }: Partial<Record<"name" | "permissions", unknown>>): void {
    checkName("name", name);
    if (name === ROOT) throw new Error('`name` is "root", which is etcd\'s own role with all rights. Give another.');
    const seen = new Set<string>();
    for (const [index, permission] of listOf("permissions", permissions).entries()) {
        if (permission === UNKNOWN) continue;
        const { access, key, prefix, ...rest } = (permission ?? {}) as Record<string, unknown>;
        const hasKeys =
            key === undefined ? typeof prefix === "string" : prefix === undefined && typeof key === "string";
        const hasAccess = [...ACCESS_KINDS, UNKNOWN].some((kind) => kind === access);
        const problem = `\`permissions[${index}]\` is ${JSON.stringify(permission)}`;
        if (!hasKeys || key === "" || !hasAccess || Object.keys(rest).length > 0) {
            throw new Error(
                `${problem}. Give a \`prefix\` or a \`key\`, and an \`access\` of "read", "write" or "readwrite".`,
            );
        }
        const keys = JSON.stringify([key, prefix]);
        if (seen.has(keys) && !keys.includes(UNKNOWN))
            throw new Error(
                `${problem}, and etcd keeps one permission for the same keys. Give one, with "readwrite" for both.`,
            );
        seen.add(keys);
    }
}

function listOf(argument: string, value: unknown): unknown[] {
    if (Array.isArray(value)) return value;
    if (value === UNKNOWN) return [];
    throw new Error(`\`${argument}\` is ${shown(value)}. Give a list.`);
}
