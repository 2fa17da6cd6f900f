import { QUICK_CHANGE, type Table } from "../../entries";
import type { QuorumRule, Rule } from "../../view";

export const switchAuth: QuorumRule = ({ quorum, desired }) =>
    desired.auth === undefined || quorum.auth === desired.auth ? undefined : { kind: "switch-auth" };

/** Auth may have been turned on by hand, or the user `client` deleted since. */
export const grantClientRights: QuorumRule = ({ quorum }) =>
    quorum.auth && quorum.clientUser === "no rights" ? { kind: "grant-client-rights" } : undefined;

/** With auth on, the user `client` gets all rights, and so would whoever has an existing one's password. */
export const refuseOtherClientUser: Rule = ({ quorum, desired }) =>
    desired.auth && quorum?.clientUser === "someone else's"
        ? { kind: "rejected", code: "other-client-user" }
        : undefined;

declare module "../../decisions" {
    interface Steps {
        "switch-auth": object;
        "grant-client-rights": object;
    }
    interface Actions {
        "set-auth": { on: boolean };
        "put-own-users": object;
    }
}

export const table: Table<"switch-auth" | "grant-client-rights", "set-auth" | "put-own-users"> = {
    steps: {
        "switch-auth": {
            traits: QUICK_CHANGE,
            words: ({ view }) => `turn auth ${view.desired.auth ? "on" : "off"}`,
            actions: ({ view }) => [{ do: "set-auth", on: view.desired.auth === true }],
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
            if (on) model.clientUser = "all rights";
        },
        "put-own-users": (model) => void (model.clientUser = "all rights"),
    },
};
