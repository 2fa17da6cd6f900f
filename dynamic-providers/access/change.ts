import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { NoSuchRole, type Access } from "../../etcd/client/access";
import type { Copies } from "../../reconciler/stored/copies";
import type { Records } from "../../reconciler/stored/records";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { onVoter, type ClusterRoute } from "../cluster/route";
import type { Run } from "../host/run";

/** Changes a credential, or its copy, in etcd. `action` is such as `create the user "app"`. `use` may be repeated. */
export async function change<Result>(
    run: Run,
    route: ClusterRoute,
    action: string,
    use: (access: Access, copies: Copies, records: Records) => Promise<Result>,
): Promise<Result> {
    try {
        const { change: deadlineMs } = parseTimeouts(route.timeouts);
        return await onVoter(run, route, deadlineMs, (voter, ...stored) => use(voter.access, ...stored));
    } catch (error) {
        if (error instanceof NoSuchRole) throw noSuchRole(action, error);
        throw new Diagnosis(
            "credential-not-changed",
            `Could not ${action}: ${messageOf(error)}. ` +
                "Run `pulumi up` with no `--target`. It repairs the cluster, or says what stops it, and then tries this again.",
        );
    }
}

export const noSuchRole = (action: string, error: NoSuchRole): Diagnosis =>
    new Diagnosis(
        "no-such-role",
        `Cannot ${action}: ${error.message}. Declare a Role with that name, and pass its \`name\` output in \`roles\`.`,
    );
