import { QUICK_CHANGE, type Table } from "../../entries";
import type { Model } from "../../model";
import type { QuorumRule, Rule, View } from "../../view";

export const switchAuth: QuorumRule = ({ quorum, desired }) =>
    desired.auth === undefined || quorum.auth === desired.auth ? undefined : { kind: "switch-auth" };

/** With passwords, only auth keeps anyone out. So it comes before all else, and so does the end of a leaked password. */
export const setPasswords: QuorumRule = ({ quorum, desired }) => {
    if (desired.login !== "password" || !desired.auth) return undefined;
    if (quorum.auth === false) return { kind: "switch-auth" };
    return quorum.hasStalePasswords ? { kind: "set-passwords" } : undefined;
};

/** An old state or kit has passwords that were rotated out since, perhaps because they had leaked. */
export const oldPasswordsOf = ({ desired, revoked }: View): string[] =>
    desired.passwords?.flatMap(({ id, name }) => (revoked.some((other) => other.id === id) ? name : [])) ?? [];

export const refuseOldPassword: Rule = (view) =>
    oldPasswordsOf(view).length > 0 ? { kind: "rejected", code: "old-password" } : undefined;

/** Auth may have been turned on by hand, or the user `client` deleted since. */
export const grantClientRights: QuorumRule = ({ quorum }) =>
    quorum.auth && quorum.clientUser === "no rights" ? { kind: "grant-client-rights" } : undefined;

/** With auth on, the user `client` gets all rights, and so would whoever has an existing one's password. */
export const refuseOtherClientUser: Rule = ({ quorum, desired }) =>
    desired.auth && quorum?.clientUser === "someone else's"
        ? { kind: "rejected", code: "other-client-user" }
        : undefined;

function putOwnUsers(model: Model): void {
    model.clientUser = "all rights";
    model.hasStalePasswords = undefined;
}

declare module "../../decisions" {
    interface Steps {
        "switch-auth": object;
        "grant-client-rights": object;
        "set-passwords": object;
    }
    interface Actions {
        "set-auth": { on: boolean };
        "put-own-users": object;
    }
}

export const table: Table<"switch-auth" | "grant-client-rights" | "set-passwords", "set-auth" | "put-own-users"> = {
    steps: {
        "switch-auth": {
            traits: QUICK_CHANGE,
            words: ({ view }) => `turn auth ${view.desired.auth ? "on" : "off"}`,
            actions: ({ view }) => [{ do: "set-auth", on: view.desired.auth === true }],
        },
        "set-passwords": {
            traits: QUICK_CHANGE,
            words: () => "set the package's own password, and `clientPassword`",
            actions: () => [{ do: "put-own-users" }],
        },
        "grant-client-rights": {
            traits: QUICK_CHANGE,
            words: () => 'grant all rights to the user "client", which `clientCert` logs in as',
            actions: () => [{ do: "put-own-users" }],
        },
    },
    effects: {
        "set-auth": (model, { on }) => {
            model.auth = on;
            if (on) putOwnUsers(model);
        },
        "put-own-users": putOwnUsers,
    },
};
