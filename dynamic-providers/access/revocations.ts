// A deleted credential keeps its open connections until each member has restarted. All deletes of a run should share
// one restart, and Pulumi has no hook that comes after them. So every credential depends on this resource, and it is
// replaced when one leaves the program: Pulumi then deletes the old one last.
import { randomUUID } from "node:crypto";
import { Diagnosis } from "../../base/diagnosis";
import { role, user } from "./access";
import { change } from "./change";
import { hasLeft, isCertificateLabel, type Labels } from "./declared";
import { findRoute, lendRoute } from "./lent-route";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { closeConnections, revoke } from "./revoking";
import { copiesOf, type ClusterRoute } from "../cluster/route";
import { changed, known } from "../../spec/unknown";

export interface RevocationsState {
    token: string;
    labels: Labels;
}

export const revocations: Hooks<RevocationsState & { cluster?: ClusterRoute }, RevocationsState> = {
    check(_olds, news, run) {
        const token = known(news.token);
        if (token) run.cluster({ token }).hasCheckedRevocations = true;
        return lendRoute(news, run);
    },

    diff(_id, olds, news, run) {
        const memory = run.cluster(olds);
        const labels = known(news.labels) ?? olds.labels;
        memory.labels = labels;
        const gone = olds.labels.credentials.filter((label) => hasLeft(label, labels));
        const inUse = gone.filter((label) => isCertificateLabel(label) || memory.isAuthOn !== false);
        if (inUse.length > 0) {
            run.log(
                "warning",
                `Deleted or reissued: ${inUse.join(", ")}. Clients that use them lose access${inUse.every(isCertificateLabel) ? "" : ", except to a user or a role that this stack took over"}. ` +
                    "The members then restart one by one, to close those clients' connections.",
            );
        }
        memory.revocationsResource = gone.length > 0 ? "replaced" : "kept";
        return {
            changes: changed(olds, news, ["token", "labels"]).length > 0,
            replaces: gone.length > 0 ? ["labels"] : [],
        };
    },

    async create(inputs, run) {
        const memory = run.cluster(inputs);
        if (!memory.revocationsResource && memory.route) await deleteOrphans(memory.route, inputs.labels, run);
        else if (!memory.revocationsResource && memory.lentRoute) await refuseDroppedCredentials(memory.lentRoute, run);
        memory.revocationsResource ??= "made";
        return { id: randomUUID(), state: inputs };
    },

    update: (_id, _olds, news) => news,

    async delete(_id, state, run) {
        const route = findRoute(run, state);
        if (route) await closeConnections(route, run);
    },
};

/** A refused destroy drops credentials from the state. If one then leaves the program, no resource is left to delete it. */
async function deleteOrphans(route: ClusterRoute, labels: Labels, run: Run): Promise<void> {
    const orphans = (await copiesOf(run, route))?.filter(({ declaredAs }) => hasLeft(declaredAs, labels)) ?? [];
    if (orphans.length === 0) return;
    const memory = run.cluster(route.identity);
    // This makes the revocations below share one restart, in `closeConnections`.
    memory.revocationsResource = "replaced";
    for (const { of, revokes, title } of orphans) {
        if (of) await { user, role }[of.kind].retire(route, of, run);
        else await revoke(route, revokes, run);
        await change(run, route, `delete the ${title}`, (_access, copies) => copies.delete(title));
    }
    await closeConnections(route, run);
    memory.revocationsResource = undefined;
}

/** Only the run that creates Revocations takes dropped credentials back or deletes them, so it must see them all. */
async function refuseDroppedCredentials(route: ClusterRoute, run: Run): Promise<void> {
    const copies = await change(run, route, "list the cluster's credentials", (_access, stored) => stored.all());
    if (copies.length === 0) return;
    throw new Diagnosis(
        "cluster-left-out",
        "A refused destroy has dropped this cluster's credentials from the state, and they still work. " +
            "A run that leaves out the Cluster cannot bring them back or delete them. Run `pulumi up` with no `--target`.",
    );
}
