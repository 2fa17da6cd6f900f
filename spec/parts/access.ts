// The schemas of a User's and a Role's arguments. Each accepts what is not known yet.
import * as v from "valibot";
import { ACCESS_KINDS } from "../../etcd/client/permission";
import { CLIENT_NAME, ROOT } from "../../etcd/pki/pki";
import { orUnknown, parse, refusing, text, wrong } from "../checks";
import { UNKNOWN } from "../unknown";

/** The most that a certificate's common name may hold. */
const NAME_LENGTH = 64;
/** bcrypt reads no more. */
const PASSWORD_BYTES = 72;

const nameCure = `a name of 1 to ${NAME_LENGTH} characters`;
const name = v.pipe(text(/^\P{Cc}+$/u, nameCure), v.maxLength(NAME_LENGTH, wrong(nameCure)));

export const userName = refusing(name, (given) => {
    if (given !== ROOT && given !== CLIENT_NAME) return false;
    const owner = given === ROOT ? "the package manages the cluster as" : "the cluster's `clientCert` is";
    return `is "${given}", the user that ${owner}. Give another, and its User \`roles: ["root"]\` if it needs all rights.`;
});

const badPassword = `must be text of 1 to ${PASSWORD_BYTES} bytes. Leave it out for a user with none.`;
const USER = v.object({
    name: userName,
    roles: orUnknown(v.array(name, wrong("a list"))),
    password: v.optional(
        v.pipe(v.string(badPassword), v.nonEmpty(badPassword), v.maxBytes(PASSWORD_BYTES, badPassword)),
    ),
});

const access = v.picklist([...ACCESS_KINDS, UNKNOWN]);
const absent = v.optional(v.never());
const permission = v.union([
    v.literal(UNKNOWN),
    v.strictObject({ access, key: v.pipe(v.string(), v.nonEmpty()), prefix: absent }),
    v.strictObject({ access, key: absent, prefix: v.string() }),
]);
const keysOf = (given: unknown): string => {
    const { key = given === UNKNOWN ? UNKNOWN : undefined, prefix } = given as Record<string, unknown>;
    return JSON.stringify([key, prefix]);
};
const permissions = v.pipe(
    v.array(v.unknown(), wrong("a list")),
    v.checkItems(
        (given) => v.is(permission, given),
        ({ input }) =>
            `is ${JSON.stringify(input)}. Give a \`prefix\` or a \`key\`, and an \`access\` of "read", "write" or "readwrite".`,
    ),
    v.checkItems(
        (given, index, all) => keysOf(given).includes(UNKNOWN) || all.map(keysOf).indexOf(keysOf(given)) === index,
        ({ input }) =>
            `is ${JSON.stringify(input)}, and etcd keeps one permission for the same keys. Give one, with "readwrite" for both.`,
    ),
);
const ROLE = v.object({
    name: v.pipe(name, v.notValue(ROOT, 'is "root", which is etcd\'s own role with all rights. Give another.')),
    permissions: orUnknown(permissions),
});

export function checkUser({ name, roles, password }: Partial<Record<keyof typeof USER.entries, unknown>>): void {
    parse(USER, { name, roles, password });
}

export function checkRole({ name, permissions }: Partial<Record<keyof typeof ROLE.entries, unknown>>): void {
    parse(ROLE, { name, permissions });
}
