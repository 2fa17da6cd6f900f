// The plan that `pulumi preview` prints.
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import { forecast } from "../../planner/forecast";
import type { ObservedNode } from "../../planner/observed";
import { viewOf } from "../../planner/view";
import { prunableLastSnapshots } from "../../reconciler/act/last-snapshots";
import { dueForPruning } from "../../reconciler/act/pruning";
import { judgeRestore } from "../../reconciler/act/restore-request";
import { Audit } from "../../reconciler/observe/audit";
import { noticesOf } from "../../reconciler/report/notices";
import { planText } from "../../reconciler/report/plan-text";
import { crowdingOf, spreadText, survivalOf } from "../../reconciler/report/spread";
import { desiredOf } from "../../reconciler/run/job";
import { survey, type Survey } from "../../reconciler/survey";
import { DEFAULT_OPTIONS, type SecretArguments } from "../../spec/arguments";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { known, UNKNOWN, type Previewed } from "../../spec/unknown";
import { requireRecipients, storeNotice } from "../backups/backup-checks";
import { checkRestore } from "../backups/restore-checks";
import type { Run } from "../host/run";
import { explainBlock } from "../words/blocked";
import { explainRejection } from "../words/rejected";
import { visitorOf } from "../identity/adoption";
import { announcement, membersIn } from "../reclaim/handover";
import { nodeLabelled } from "../reclaim/request";
import { requireAuthChoice, requireVersionChoice } from "./choices";
import { forceDeleteWarnings, refuseLiveAdopted } from "./force-delete";
import {
    contextOf,
    nodesOf,
    statusOf,
    withForceDelete,
    type MembershipInputs,
    type MembershipState,
} from "./membership-state";
import { locationsAtEnd } from "./report/locations";
import { setAsideNotice } from "./report/set-aside";
import { warningsOf } from "./report/warnings";

/** Prints what a run would do to the live cluster, and returns whether that is anything. */
export async function previewRun(
    owner: string,
    olds: MembershipState | undefined,
    news: Previewed<MembershipInputs>,
    run: Run,
): Promise<{ hasWork: boolean; found?: Survey }> {
    const urn = known(news.ownUrn);
    const handover = olds?.clusterId ? undefined : known(news.reclaim);
    const staying = handover?.isInPlace ? membersIn(handover) : [];
    const slots = (news.slots === UNKNOWN ? [] : news.slots).map(({ label, node }) => ({
        label,
        node: known<NodeSpec>(node) ?? nodeLabelled(staying, label),
    }));
    const warn = run.warner(urn);
    const options = known(news.options) ?? olds?.options ?? DEFAULT_OPTIONS;
    // While Pki is about to change, the members still accept what it had.
    const given = news.data === UNKNOWN ? {} : news.data;
    const data: SecretArguments = {
        slug: "",
        ...Object.fromEntries(Object.entries(given).filter(([, value]) => known(value))),
    };
    for (const request of ["restore", "recover"].filter((name) => name in given && !(name in data)))
        warn(`\`${request}\` is not known yet. If it is a new request, this run DISCARDS WRITES.`);
    await requireRecipients(data.backup);
    const unusableStore = await storeNotice(data.backup);
    if (unusableStore) warn(unusableStore);
    const identity =
        known<Identity>(news.identity) ??
        olds?.identity ??
        (handover && { ...handover.kit.spec.identity, claimant: "this stack" }) ??
        (data.adopt && (await visitorOf(data.adopt)));
    const status = identity ? statusOf(run, identity, olds, { reclaim: handover, replace: known(news.replace) }) : {};
    const argument = known(news.forceDelete) ?? [];
    const context = withForceDelete(
        identity ? contextOf(run, identity, olds, undefined, handover) : run.context(),
        argument,
    );
    const timeouts = known(news.timeouts);
    const { change: deadlineMs } = parseTimeouts(timeouts);
    const audit = new Audit(
        {
            lifetimeMs: identity?.pki && options.leaves.lifetimeMs,
            passwords: identity?.passwords,
            deadlineMs,
            isQuick: run.isPreview,
        },
        warn,
    );
    const [version, settings] = [known(news.version), known(news.settings)];
    const knownNodes = slots.flatMap(({ node }) => node ?? []);
    const target = identity && { ...options, ...data, settings, timeouts, identity, nodes: knownNodes };
    const found = target && (await survey(target, status, { ...context, intent: "converge" }, audit));
    if (found) noticesOf(found.observed, target.identity.pki).forEach(warn);
    const isNew = !olds?.clusterId && !("adopt" in given) && !news.reclaim;
    requireAuthChoice(olds, news, found?.observed.quorum?.auth ?? (isNew ? false : olds?.isAuthOn));
    if (found) requireVersionChoice(olds, news, found.observed);
    if (found) refuseLiveAdopted(found.observed, argument);

    const adopted = found?.observed.nodes.filter((node) => node.adopted).map(({ name }) => name) ?? [];
    if (data.adopt && !status.clusterId && adopted.length > 0)
        run.log(
            "info",
            `Adopting the cluster ${found?.clusterId ?? data.adopt.clusterId}, with its members ${adopted.join(", ")}.`,
            urn,
        );

    if (handover) run.log("info", announcement(handover, found), urn);
    const unborn = slots.filter(({ node }) => !node).map(({ label }) => parked(label));
    const observed = { ...found?.observed, nodes: [...(found?.observed.nodes ?? []), ...unborn] };
    const asked = {
        ...options,
        ...data,
        version: version ?? olds?.version ?? DEFAULT_VERSION,
        settings: settings ?? olds?.settings ?? {},
        timeouts: {},
        authorities: identity?.pki ? options.authorities : [],
        nodes: slots.map(({ label, node }) => node ?? parked(label)),
        owner,
        // Pki may be about to replace the passwords.
        identity: identity && { ...identity, passwords: known(news.identity)?.passwords },
    };
    const { request, notice } = await judgeRestore(asked, status, context);
    if (notice) warn(notice);
    const view = viewOf(observed, desiredOf(asked, status, { ...context, intent: "converge" }, request));
    const outlook = forecast(view);

    const { decision, view: atEnd } = outlook.end;
    if (decision.kind === "rejected") throw new Error(explainRejection(decision, atEnd));
    if (request && outlook.plan.some((step) => step.decision.kind === "refound" && !step.decision.source)) {
        const state = view.established ? (observed.quorum ? "serving" : "down") : "new";
        const setting = { asked, quota: view.desired.quota, identity, nodes: found?.nodes ?? [] };
        for (const fact of await checkRestore(request, { ...setting, state })) run.log("info", fact, urn);
    }
    const setAside = found?.setAside ?? [];
    const oldData = asked.pruneAfterMs === undefined ? setAsideNotice(setAside) : undefined;
    if (oldData) run.log("info", oldData, urn);
    const prunable = [
        ...dueForPruning(setAside, asked.pruneAfterMs).map(({ name, nodeName }) => `${name} on ${nodeName}`),
        ...(await prunableLastSnapshots(asked)),
    ];
    if (prunable.length > 0) warn(`Once the cluster is healthy, \`pruneAfter\` deletes ${prunable.join(", ")}.`);
    const text = planText(outlook);
    const adoptedVoters = atEnd.voters.map(({ name }) => name).filter((name) => adopted.includes(name));
    const locations = locationsAtEnd(
        news.slots === UNKNOWN
            ? UNKNOWN
            : news.slots.map((slot, index) => ({ ...slot, node: slots[index]?.node ?? slot.node })),
        adoptedVoters,
        found,
        olds?.locations,
    );
    const spread = spreadText(locations);
    const isNews = text !== undefined || survivalOf(locations) !== survivalOf(olds?.locations ?? {});
    const lines = [text, isNews && spread].filter(Boolean);
    if (lines.length > 0) run.log("info", lines.join("\n"), urn);
    crowdingOf(locations, (knownNodes[0] ?? olds?.slots[0]?.node)?.driver).forEach(warn);
    warningsOf(olds, news, outlook).forEach(warn);
    if (decision.kind === "blocked") warn(`The run will stop. ${explainBlock(decision, atEnd)}`);
    if (olds && target && decision.kind === "done") {
        const nodes = { leaving: leavingOf(olds, target.nodes, known(news.replace)), staying: target.nodes };
        forceDeleteWarnings(observed, nodes, { argument, forceDeleted: run.forceDeleted }).forEach(warn);
    }
    if (olds && !(version && settings && known(news.options) && known(news.data))) {
        const caveat = "An argument is not known yet, so there may be more steps, such as a restart of each member.";
        run.log("info", caveat, urn);
    }
    return { hasWork: outlook.plan.length > 0 || prunable.length > 0 || decision.kind !== "done", found };
}

function leavingOf(olds: MembershipState, staying: NodeSpec[], replace: string[] = []): NodeSpec[] {
    // A host in `replace` is rebuilt in place. A preview does not know the id of its new node, which will be the same.
    const isRebuilt = ({ name, driver }: NodeSpec): boolean => driver === "ssh" && replace.includes(name);
    return nodesOf(olds).filter((node) => !staying.some(({ id }) => id === node.id) && !isRebuilt(node));
}

function parked(label: string): ObservedNode {
    return {
        id: `new ${label}`,
        name: `${label} (new)`,
        inspection: "seen",
        running: false,
        hasData: false,
        recorded: false,
        health: "silent",
    };
}
