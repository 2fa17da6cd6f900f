import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { fingerprintOf } from "../../etcd/pki/pki";
import { isHandedOver, whyUnreachable } from "../../planner/facts/guard";
import { revocationsOf } from "../../planner/facts/revocations";
import type { Outcome } from "../../reconciler/outcome";
import { reconcile, type Result } from "../../reconciler/reconcile";
import { survey, type Survey } from "../../reconciler/survey";
import type { Spec } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import { changed } from "../../spec/unknown";
import type { Declared } from "../access/declared";
import { presumeRevocations } from "../access/presumed-revocations";
import type { Run } from "../host/run";
import { explain } from "../words/cures";
import { requireDone } from "../words/outcome";
import { forceDelete } from "../words/overrides";
import { unreachableAmong } from "./force-delete";
import {
    contextOf,
    nodesOf,
    routeOf,
    specOf,
    statusOf,
    withForceDelete,
    type MembershipInputs,
    type MembershipState,
} from "./membership-state";
import { copiesOf } from "./route";

export async function bringAbout(
    id: string,
    olds: MembershipState | undefined,
    news: MembershipInputs,
    run: Run,
): Promise<MembershipState> {
    const result = await reconcileFor(run, "converge", id, olds, news);
    const { status, outcome } = result;
    const { runId, erasures } = run.cluster(news.identity);
    try {
        requireDone(outcome);
    } catch (error) {
        if (!olds || !runId || !servesAsBefore(outcome, olds, news)) throw error;
        // As after any failed update, the old state stays. `forceDelete` is stored, for a destroy that may follow,
        // and so are new passwords, since etcd has them by now.
        run.cluster(news.identity).identity = news.identity;
        return {
            ...olds,
            identity: news.identity,
            forceDelete: news.forceDelete,
            lateFailure: { runId, message: explain(error) },
        };
    }
    for (const [name, evidence] of lostNodesOf(result, olds ? nodesOf(olds) : []))
        erasures.failures.set(name, evidence);
    Object.assign(run.cluster(news.identity), { owner: id, identity: news.identity, copies: undefined });
    // Credentials are deleted after Membership has run, so the state can only presume this run's revocations.
    const presumedRevoked = await shareWithRun(run, { ...news, revoked: olds?.revoked }, outcome.view, news.declared);
    const state = { ...news, ...status, presumedRevoked, nodes: undefined, applied: undefined, reclaim: undefined };
    run.cluster(news.identity).membership = { id, state };
    return state;
}

/**
 * Whether the run has stopped only at a voter or a signer that is down, so that the stored outputs are still true.
 * Pulumi skips all that depends on a failed resource, and this is when a user most needs a Snapshot or a User.
 */
function servesAsBefore({ code, view }: Outcome, olds: MembershipState, news: MembershipInputs): boolean {
    const isSameCluster = olds.clusterId !== undefined && isDeepStrictEqual(view.lineage, olds.lineage ?? []);
    const isSameRequest =
        changed(olds, news, ["version", "settings", "options", "slots", "pkiId"]).length === 0 &&
        isDeepStrictEqual(casOf(olds), casOf(news)) &&
        (news.options.login !== "password" ||
            (view.quorum?.auth === news.options.auth && !view.quorum?.hasStalePasswords)) &&
        changed(olds.data, news.data, ["restore", "recover", "adopt"]).length === 0;
    return (
        ["voter-down", "in-maintenance", "signer-down"].includes(code) &&
        view.quorum !== undefined &&
        isSameCluster &&
        isSameRequest
    );
}

const casOf = ({ identity }: MembershipInputs): string[] | undefined => identity.pki?.authorities.map(fingerprintOf);

export async function isProvenUnused(run: Run, id: string, inputs: MembershipInputs): Promise<boolean> {
    const { observed } = await surveyCluster(run, specOf(id, inputs), undefined);
    const isInUse = inputs.data.adopt ? observed.owner !== undefined : isHandedOver(observed);
    return !isInUse && !observed.nodes.some(whyUnreachable);
}

export function surveyCluster(run: Run, spec: Spec, state: MembershipState | undefined): Promise<Survey> {
    return survey(spec, statusOf(run, spec.identity, state), contextOf(run, spec.identity, state));
}

/** Shares what Membership has seen with later resources. Returns what the credentials that left the program will revoke. */
export async function shareWithRun(
    run: Run,
    state: MembershipState,
    { observed }: Pick<Survey, "observed">,
    declared: Declared | undefined,
): Promise<Revocation[]> {
    const { identity, revoked } = state;
    const memory = run.cluster(identity);
    memory.route = routeOf(state);
    memory.isAuthOn = observed.quorum?.auth;
    memory.learnRevocations(revocationsOf(observed.nodes, { revoked }));
    const copies = declared && observed.quorum && (await copiesOf(run, memory.route));
    return copies ? presumeRevocations(copies, declared) : [];
}

export async function reconcileFor(
    run: Run,
    intent: "converge" | "destroy",
    id: string,
    olds: MembershipState | undefined,
    inputs: MembershipInputs,
): Promise<Result> {
    const { identity, ownUrn, reclaim } = inputs;
    // A destroy has only the stored argument, whose "adopted" may no longer be true.
    const argument = intent === "converge" ? inputs.forceDelete : [];
    const context = { ...withForceDelete(contextOf(run, identity, olds, ownUrn, reclaim), argument), intent };
    const result = await reconcile(specOf(id, inputs), statusOf(run, identity, olds, inputs), context);
    const { code, view } = result.outcome;
    for (const node of code === "done" ? view.nodes : []) {
        const isGone =
            node.inspection !== "foreign" &&
            !(intent === "converge" && nodesOf(inputs).some((own) => own.id === node.id));
        if (isGone) run.cluster(identity).erasable.add(node.id);
    }
    return result;
}

/** By name, why each node that is about to be deleted could not be reached. */
function lostNodesOf({ outcome: { view }, status, nodes }: Result, earlier = status.nodes ?? []): Map<string, string> {
    // Tickets also name nodes that were deleted long ago.
    const leaving = view.nodes.filter(
        ({ id, wanted, recorded }) => !wanted && (recorded || earlier.some((node) => node.id === id)),
    );
    return unreachableAmong(nodes, { nodes: leaving });
}

/** Fails if a node was unreachable: once Membership is deleted, nothing could tell it that its cluster has ended. */
export function requireAllEnded(run: Run, result: Result): void {
    const lost = [...lostNodesOf(result)].filter(([name]) => !run.forceDeleted.includes(name));
    if (lost.length === 0) return;
    throw new Diagnosis(
        "not-stopped",
        [
            "Could not stop every node, so etcd may still run on these:",
            ...lost.map(([name, evidence]) => `  ${name}: cannot be reached (${evidence})`),
            "Fix that and run `pulumi destroy` again. If they are gone for good, force-delete them: " +
                `\`${forceDelete(...lost.map(([name]) => name))} pulumi destroy\`.`,
        ].join("\n"),
    );
}
