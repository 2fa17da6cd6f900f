import type { Rule } from "../view";

export const switchAuth: Rule = ({ observed, desired }) =>
    desired.auth === undefined || observed.quorum?.auth === desired.auth ? undefined : { kind: "switch-auth" };
