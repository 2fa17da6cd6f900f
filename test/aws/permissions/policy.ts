// policy.json, and copies of it with one thing changed.
import shipped from "../../../examples/aws/policy.json";

export interface Statement {
    Sid?: string;
    Effect: string;
    Action: string | string[];
    Resource: string | string[];
    Condition?: Record<string, Record<string, string> | undefined>;
}

export const SHIPPED: Statement[] = shipped.Statement;

/** The actions that it allows, and that no call in the bed needs. */
export const NOT_CAUSED = [
    // For a refresh that finds a change made by hand, and for a new profile on a stopped instance.
    "ec2:ModifyInstanceAttribute",
    "elasticloadbalancing:SetSecurityGroups",
    "elasticloadbalancing:ModifyListenerAttributes",
    "ec2:DisassociateIamInstanceProfile",
    // For a session that has really begun.
    "ssm:ResumeSession",
    "ssm:TerminateSession",
];

/** What the manual asks for beside it, if you set `instanceProfile`. */
export const passing = (roles: string[]): Statement => ({
    Effect: "Allow",
    Action: "iam:PassRole",
    Resource: roles.map((role) => `arn:aws:iam::*:role/${role}`),
});

/** For each action of each statement, the statements without it. */
export function withoutEachAction(statements: Statement[]) {
    return statements.flatMap((statement) => {
        const others = statements.filter((other) => other !== statement);
        const actions = [statement.Action].flat();
        return actions.map((action) => {
            const Action = actions.filter((other) => other !== action);
            return { action, rest: Action.length > 0 ? [...others, { ...statement, Action }] : others };
        });
    });
}

/** Its conditions ask for a value that no call has. */
export function withUnmetConditions(statement: Statement): Statement {
    const keys = Object.values(statement.Condition ?? {}).flatMap((tests) => Object.keys(tests ?? {}));
    return { ...statement, Condition: { StringEquals: Object.fromEntries(keys.map((key) => [key, "another"])) } };
}
