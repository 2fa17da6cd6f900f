// The schemas of a User's and a Role's arguments. Each accepts what is not known yet.
import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { clipped } from "../../base/shown";
import { PACKAGE_USER } from "../../etcd/client/login";
import { ACCESS_KINDS } from "../../etcd/client/permission";
import { CLIENT_NAME, ROOT } from "../../etcd/pki/pki";
import { atMost, isRecord, orUnknown, parse, refusing, text, without, wrong } from "../checks";
import { UNKNOWN } from "../unknown";

const nameCure = `a name of 1 to ${LIMITS.userNameCharacters} characters`;
const name = v.pipe(text(/^\P{Cc}+$/u, nameCure), v.maxLength(LIMITS.userNameCharacters, wrong(nameCure)));

export const userName = refusing(name, (given) => {
    if (![ROOT, CLIENT_NAME, PACKAGE_USER].includes(given)) return false;
    const owner = given === CLIENT_NAME ? "the cluster's `clientCert` is" : "the package manages the cluster as";
    return `is "${given}", the user that ${owner}. Choose another name. For all rights, pass \`roles: ["root"]\` to its User.`;
});

/** A certificate with no common name names no user. */
export const commonName = v.lazy((given) => (given === "" ? v.string() : userName));

const badPassword = `must be text of 1 to ${LIMITS.passwordBytes} bytes. Leave it out for a user with none.`;
const passwordText = v.string(({ input }) =>
    typeof input === "number" ? "is a number. Put it in quotes, or declare its config key as a string." : badPassword,
);
export const ROLE_RESOURCE = "`roles` has a Role resource. Pass its `name` output.";
/** YAML passes a resource as its URN. */
const roleName = without("urn:pulumi:", ROLE_RESOURCE, name);
const USER = v.object({
    name: userName,
    roles: orUnknown(atMost(LIMITS.roles, v.array(roleName, wrong("a list")))),
    password: v.optional(v.pipe(passwordText, v.nonEmpty(badPassword), v.maxBytes(LIMITS.passwordBytes, badPassword))),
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
const quoted = (given: unknown): string => clipped(JSON.stringify(given ?? null));
const keysText = v.optional(atMost(LIMITS.lineCharacters, v.unknown()));
const shortKeys = v.lazy((given) =>
    isRecord(given) ? v.looseObject({ key: keysText, prefix: keysText }) : v.unknown(),
);

function firstRepeated(all: unknown[]): unknown {
    const seen = new Set<string>();
    return all.find((given) => {
        const keys = keysOf(given);
        const isRepeated = seen.has(keys) && !keys.includes(UNKNOWN);
        seen.add(keys);
        return isRepeated;
    });
}

const permissions = v.pipe(
    v.array(shortKeys, wrong("a list")),
    v.checkItems(
        (given) => v.is(permission, given),
        ({ input }) =>
            `is ${quoted(input)}. Pass a \`prefix\` or a \`key\`, and an \`access\` of "read", "write" or "readwrite".`,
    ),
    v.check(
        (all) => firstRepeated(all) === undefined,
        ({ input }) =>
            `has ${quoted(firstRepeated(input))} and another for the same keys, and etcd keeps only one. Keep one of the two, with "readwrite" for both.`,
    ),
);
const ROLE = v.object({
    name: v.pipe(name, v.notValue(ROOT, 'is "root", which is etcd\'s own role with all rights. Choose another name.')),
    permissions: orUnknown(atMost(LIMITS.permissions, permissions)),
});

export function checkUser({ name, roles, password }: Partial<Record<keyof typeof USER.entries, unknown>>): void {
    parse(USER, { name, roles, password });
}

export function checkRole({ name, permissions }: Partial<Record<keyof typeof ROLE.entries, unknown>>): void {
    parse(ROLE, { name, permissions });
}
