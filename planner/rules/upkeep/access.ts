import { QUICK_CHANGE, type Table } from "../../entries";
import type { QuorumRule, Rule } from "../../view";

export const switchAuth: QuorumRule = ({ quorum, desired }) =>
    desired.auth === undefined || quorum.auth === desired.auth ? undefined : { kind: "switch-auth" };

/** Turning auth on grants all rights to the user `client`, and so to whoever has an existing one's password. */
export const refuseOtherClientUser: Rule = ({ quorum, desired }) =>
    desired.auth && quorum?.auth === false && quorum.hasOtherClientUser
        ? { kind: "rejected", code: "other-client-user" }
        : undefined;

declare module "../../decisions" {
    interface Steps {
        "switch-auth": object;
    }
    interface Actions {
        "set-auth": { on: boolean };
    }
}

export const table: Table<"switch-auth", "set-auth"> = {
    steps: {
        "switch-auth": {
            traits: QUICK_CHANGE,
            words: ({ view }) => `turn auth ${view.desired.auth ? "on" : "off"}`,
            actions: ({ view }) => [{ do: "set-auth", on: view.desired.auth === true }],
        },
    },
    effects: { "set-auth": (model, { on }) => void (model.auth = on) },
};
