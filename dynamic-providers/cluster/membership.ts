import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { NodeSpec } from "../../drivers/driver";
import { quotaOf, withDefaults } from "../../etcd/config/defaults";
import { messageOf } from "../../base/errors";
import { isHandedOver } from "../../planner/facts/guard";
import { lineageOf } from "../../planner/facts/lineage";
import { revocationsOf } from "../../planner/facts/revocations";
import type { Revocation } from "../../planner/types";
import type { Goal } from "../../reconciler/run/job";
import { stateOf } from "../words/blocked";
import { reconcile, survey, type Survey } from "../../reconciler/reconcile";
import { parseTimeouts } from "../../spec/timeouts";
import { overdueNotice, requireStore } from "../backups/backup-checks";
import { giveUpWith } from "../words/overrides";
import type { Declared } from "../access/declared";
import { goalOf, goalToDestroy } from "./goal";
import { Unfinished, type Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { keepIdentity, refuseForbiddenNames } from "./identity";
import { prunableLastSnapshots } from "../../reconciler/act/last-snapshots";
import { accessTo, membersOf, nodesOf, type MembershipInputs, type MembershipState } from "./membership-state";
import { refuseSkippedPhase } from "./pki";
import { lacksAny, presumeRevocations } from "../access/presumed-revocations";
import { previewRun } from "./preview";
import { RELEASE_KEYS } from "./release";
import { judgeRestore } from "../../reconciler/act/restore-request";
import { copiesOf } from "./route";
import { changed, known, UNKNOWN } from "../../spec/unknown";

export const membership: Hooks<MembershipInputs, MembershipState> = {
    async check(olds, given, run) {
        if (olds.pkiId && given.pkiId === UNKNOWN) {
            throw new Error(
                "The cluster's Pki cannot be replaced: its members would accept no new certificate. " +
                    "Run again without `--replace` on it. For a new CA, use `certificates.authorities`.",
            );
        }
        if (olds.pkiId && olds.pkiId !== given.pkiId)
            run.log("warning", "Pki was replaced. The cluster keeps the CAs that it had.", olds.ownUrn);
        const news = keepIdentity(olds, given);
        const nodes = news.slots === UNKNOWN ? [] : news.slots.flatMap(({ node }) => known(node) ?? []);
        refuseTwins(nodes);
        const [wanted, options] = [known(news.identity), known(news.options)];
        // Not otherwise, or a CA that has expired would stand in the way of the rotation that replaces it.
        const hasNewNames =
            !isDeepStrictEqual(olds.options?.leaves, options?.leaves) || changed(olds, news, ["slots"]).length > 0;
        const hasNewSigner = olds.options?.authorities[0] !== options?.authorities[0];
        if (wanted && options && (hasNewNames || hasNewSigner))
            await refuseForbiddenNames(wanted, nodes, options.leaves);

        const identity = olds.identity ?? known(news.identity);
        if (identity) {
            run.cluster(identity).programHasRun = true;
            run.cluster(identity).learnCredentials(olds.credentials, known(news.credentials));
        }
        // No diff comes before a create.
        if (!olds.slots) await previewRun("new", undefined, news, run);
        return news;
    },

    async diff(id, olds, news, run) {
        if (!run.cluster(olds.identity).programHasRun) return { changes: false };
        // Pki moves on at the start of a run. Clients have what the last one that finished gave them.
        const authorities = known(news.options)?.authorities;
        if (olds.clusterId && authorities) refuseSkippedPhase(olds.identity, authorities);
        const adopt = known(news.data)?.adopt;
        if (adopt && olds.clusterId && adopt.clusterId !== olds.clusterId && !olds.lineage?.length) {
            throw new Error(
                `\`adopt.clusterId\` is ${adopt.clusterId}, and this Cluster is ${olds.clusterId} already. Correct it, or adopt with a new Cluster.`,
            );
        }
        const overdue = await overdueNotice(olds);
        if (overdue) run.log("warning", overdue, olds.ownUrn);
        const { hasWork, found } = await previewRun(id, olds, news, run);
        const presumed = found && (await shareWithRun(run, olds, found, known(news.declared)));
        const hasDeletions = lacksAny(olds, [...run.cluster(olds.identity).revoked, ...(presumed ?? [])]);
        const outputsAreStale = !olds.clusterId || !isDeepStrictEqual(found && membersOf(found), olds.members);
        const inputs = changed(olds, news, [
            ...RELEASE_KEYS,
            "slots",
            "identity",
            "pkiId",
            "credentials",
            "data",
            "ownUrn",
        ]);
        return { changes: hasWork || hasDeletions || outputsAreStale || inputs.length > 0 };
    },

    async create(inputs, run) {
        const id = randomUUID();
        try {
            return { id, state: await bringAbout(id, undefined, inputs, run) };
        } catch (error) {
            // Under `--replace`, a half-made Membership in the state would let the old one's delete end the cluster.
            const { observed } = await survey(accessTo(run, inputs, undefined, nodesOf(inputs)));
            const isInUse = inputs.data.adopt ? observed.owner !== undefined : isHandedOver(observed);
            const mayBeInUse = isInUse || observed.nodes.some((node) => node.unreachable);
            throw mayBeInUse ? error : new Unfinished(messageOf(error), id, inputs);
        }
    },

    // A failed update stores nothing: the old state still lists the old nodes, and etcd's record lists the new.
    update: bringAbout,

    async read(_id, state, run) {
        const found = await survey(accessTo(run, state, state, []));
        const ailing = found.observed.nodes.filter(({ health }) => health !== "ready");
        for (const node of ailing)
            run.log("warning", `${node.name}: ${stateOf(node)}. Run \`pulumi up\`.`, state.ownUrn);
        // It is never dropped from the state, for the next `up` would then found a second cluster.
        return { ...state, members: (state.clusterId ? membersOf(found) : undefined) ?? state.members };
    },

    async delete(id, state, run) {
        const memory = run.cluster(state.identity);
        if ((memory.owner ?? id) !== id) return;
        await memory.whileEnding(async () => {
            const { superseded, ...found } = await reconcileAndReport(goalToDestroy(run, id, state), state, state, run);
            if (!superseded) requireAllEnded(run, found, accessTo(run, state, state, []).nodes);
        });
    },
};

async function bringAbout(
    id: string,
    olds: MembershipState | undefined,
    news: MembershipInputs,
    run: Run,
): Promise<MembershipState> {
    const { backup, recover } = news.data;
    if (!isDeepStrictEqual(backup, olds?.data.backup)) await requireStore(news);
    const restore = await judgeRestore(run, olds, news.data, quotaOf(withDefaults(news.settings, news.version)));
    const result = await reconcileAndReport(
        goalOf(run, id, olds, news, nodesOf(news), restore.request),
        olds,
        news,
        run,
    );
    run.cluster(news.identity).owner = id;
    run.cluster(news.identity).identity = news.identity;

    run.cluster(news.identity).copies = undefined;
    for (const path of await prunableLastSnapshots(news.data, news.options.pruneAfterMs)) {
        await rm(path);
        run.log("info", `Deleted ${path}, as \`pruneAfter\` asks.`, news.ownUrn);
    }

    const { nodes, quorum } = result.observed;
    const lineage = lineageOf(
        nodes,
        olds?.lineage ?? [],
        nodesOf(news).map((node) => node.id),
    );
    const spent = [...(olds?.spent ?? []), ...(restore.spent ? [restore.spent] : [])];
    // Left armed, it would run at the next lost quorum, which nobody has asked for.
    const isIdle = recover !== undefined && ![...lineage, ...spent].includes(recover);
    if (isIdle)
        run.log("info", "The cluster has a quorum, so `recover` has done nothing, and never will.", news.ownUrn);
    const isSameSchedule = backup?.everyMinutes === olds?.data.backup?.everyMinutes;
    return {
        ...news,
        clusterId: result.clusterId,
        members: membersOf(result),
        isAuthOn: quorum?.auth ?? olds?.isAuthOn,
        revoked: revocationsOf(nodes, { revoked: olds?.revoked }),
        presumedRevoked: await shareWithRun(run, { ...news, revoked: olds?.revoked }, result, news.declared),
        lineage,
        spent: isIdle ? [...spent, recover] : spent,
        hasAdopted: nodes.some(
            ({ id: nodeId, adopted }) => adopted && quorum?.members.some(({ node }) => node === nodeId),
        ),
        scheduledSince: backup?.everyMinutes && ((isSameSchedule ? olds?.scheduledSince : undefined) ?? Date.now()),
    };
}

/** Tells the resources that come after Membership what it has seen. Returns what those that have left the program will revoke. */
async function shareWithRun(
    run: Run,
    state: MembershipState,
    { observed }: Survey,
    declared: Declared | undefined,
): Promise<Revocation[]> {
    const { identity, credentials = {}, timeouts, revoked } = state;
    const memory = run.cluster(identity);
    memory.route = { identity, credentials, nodes: nodesOf(state), timeouts };
    memory.isAuthOn = observed.quorum?.auth;
    memory.learnRevocations(revocationsOf(observed.nodes, { revoked }));
    const copies = declared && observed.quorum && (await copiesOf(run, memory.route));
    return copies ? presumeRevocations(copies, declared) : [];
}

async function reconcileAndReport(
    goal: Goal,
    olds: MembershipState | undefined,
    inputs: MembershipInputs,
    run: Run,
): Promise<Survey & { superseded?: boolean }> {
    const { identity, timeouts, ownUrn } = inputs;
    const tell = (line: string): void => {
        run.log("info", line, ownUrn);
    };
    const report = (line: string): void => {
        run.log("status", line, ownUrn);
    };
    const warn = (line: string): void => {
        run.log("warning", line, ownUrn);
    };
    const { nodes } = goal;
    const { released } = run.cluster(identity);
    const manner = {
        timeouts: parseTimeouts(timeouts),
        report,
        tell,
        warn,
        signal: run.signal,
        proxyCredentials: run.proxyCredentials,
    };
    const result = await reconcile(accessTo(run, inputs, olds, nodes), goal, manner);

    for (const { id, foreign } of result.superseded ? [] : result.observed.nodes) {
        if (!foreign && !nodes.some((node) => node.id === id)) released.add(id);
    }
    const voters = membersOf(result)?.length ?? 0;
    if (goal.intent === "converge") report(`${voters === 1 ? "1 voter" : `${voters} voters`}, serving`);
    return result;
}

/** Once Membership is out of the state, nothing could tell such a node that its cluster has ended. */
function requireAllEnded(run: Run, { observed: { nodes }, nodes: specs }: Survey, stored: NodeSpec[]): void {
    // Tickets also name nodes that were deleted long ago.
    const ours = nodes.filter(({ id, recorded }) => recorded || stored.some((node) => node.id === id));
    const isDisposable = (id: string): boolean => specs.some((spec) => spec.id === id && spec.disposable);
    const unseen = ours.filter(
        ({ id, name, unreachable }) => unreachable && !isDisposable(id) && !run.forceDeleted.includes(name),
    );
    if (unseen.length === 0) return;
    throw new Error(
        `Could not stop every node. ${unseen.map((node) => `${node.name} ${stateOf(node)}.`).join(" ")} Fix that and run ` +
            `\`pulumi destroy\` again, or give up what is left there with ${giveUpWith(...unseen.map(({ name }) => name))}.`,
    );
}

function refuseTwins(nodes: NodeSpec[]): void {
    for (const key of ["id", "name", "peerUrl", "clientUrl"] as const) {
        for (const node of nodes) {
            const first = nodes.find((other) => other[key] === node[key]);
            if (!first || first === node) continue;
            throw new Error(
                `The nodes ${first.name} at ${first.peerUrl} and ${node.name} at ${node.peerUrl} have the same ${key}. ` +
                    `Have \`platform\` give each node its own.`,
            );
        }
    }
}
