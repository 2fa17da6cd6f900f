// The passwords of a cluster with `login: "password"`. Pki stores a new one before etcd hears of it.
import { randomBytes } from "node:crypto";
import { Diagnosis } from "../../base/diagnosis";
import type { Rotations } from "../../spec/parts/login";
import { revocationsOfPasswords, type Identity } from "../../spec/spec";

type Stored = NonNullable<Identity["passwords"]>;

/** More than this many rotations in a row would have to fail before etcd's password is forgotten. */
const KEPT = 5;

/** Hex needs no quoting anywhere, and bcrypt reads all 48 characters. */
const newPassword = (): string => randomBytes(24).toString("hex");

/** The passwords that have a new value in `asked`. Removing a value is no change. */
export const dueRotations = (stored: Stored | undefined, asked: Rotations = {}): (keyof Rotations)[] =>
    (["root", "client"] as const).filter(
        (which) => stored && asked[which] !== undefined && asked[which] !== stored.rotations[which],
    );

export function providePasswords(stored: Stored | undefined, asked: Rotations = {}): Stored {
    if (!stored)
        return {
            own: newPassword(),
            next: newPassword(),
            earlier: [],
            client: newPassword(),
            rotations: asked,
            retired: [],
        };
    const due = dueRotations(stored, asked);
    return {
        ...stored,
        ...(due.includes("root") && {
            own: stored.next,
            next: newPassword(),
            earlier: [stored.own, ...stored.earlier].slice(0, KEPT),
        }),
        ...(due.includes("client") && { client: newPassword() }),
        rotations: { root: asked.root ?? stored.rotations.root, client: asked.client ?? stored.rotations.client },
        retired: [
            ...stored.retired,
            ...revocationsOfPasswords(stored).filter(({ name }) => due.some((which) => which === name)),
        ],
    };
}

/** Without TLS the members' configuration is the same either way, so such a cluster can begin to use passwords. */
export function refuseOtherLogin({ pki, passwords }: Identity, login = "certificate"): void {
    const had = passwords ? "password" : "certificate";
    if (login === had || (!pki && !passwords)) return;
    throw new Diagnosis(
        "login-changed",
        `\`login\` is "${login}", and this cluster has "${had}". That cannot change on a live cluster. ` +
            `Set \`login: "${had}"\` again, or restore a snapshot into a second cluster.`,
    );
}
