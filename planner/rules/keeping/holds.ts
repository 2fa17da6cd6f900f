// When a keeper must stand still. It knows the program only by the spec that the last run stored, so it stops at any
// sign that a run has gone beyond that spec.
import type { Done, Hold } from "../../decisions";
import { isCorruption } from "../../facts/alarms";
import { hasNewAuthorities, type Node, type QuorumRule, type Rule, type View } from "../../view";

const held = (hold: Hold, node?: Node): Done => ({ kind: "done", code: "held", hold, about: node?.id });

/** Under that alarm etcd serves no key, so the spec, a pause and a maintenance cannot be read. */
export const hasCorruptAlarm = ({ quorum }: View): boolean => quorum?.alarms.some(isCorruption) ?? false;

export const holdForOtherCluster: Rule = ({ nodes, lineage, desired }) => {
    const isRefounding = nodes.some(({ member, ticket }) => member && (ticket?.yieldsTo ?? ticket?.kind === "seeded"));
    return isRefounding || lineage.join("\n") !== desired.lineage.join("\n") ? held("other-cluster") : undefined;
};

/** An election in the middle of a repair does not end it. */
export const holdWithoutQuorum: Rule = ({ quorum, history }) => {
    if (quorum) return undefined;
    const isAtWork = Object.keys(history.nodes).length > 0;
    return isAtWork && !history.overdue ? { kind: "wait", for: "election" } : held("no-quorum");
};

export const holdForStoredSpec: QuorumRule = (view) => {
    const { observed, desired, nodes } = view;
    const { spec, fingerprints = [], isPaused } = desired.keeping ?? {};
    if (isPaused === true || observed.isPaused) return held("paused");
    const present = hasCorruptAlarm(view) ? spec : observed.spec;
    if (!spec || !present) return held("no-spec");
    if (present.isTombstone === true || nodes.some(({ ticket }) => ticket?.released === "ended"))
        return held("destroy");
    if (present.generation !== spec.generation || present.hasEnded !== spec.hasEnded) return held("new-spec");
    const trustsOthers = nodes.some(({ member, ticket }) => member && ticket && hasNewAuthorities(ticket, desired));
    return trustsOthers || present.fingerprints.join() !== fingerprints.join() ? held("other-cas") : undefined;
};

/**
 * Holds the keeper while a run is unfinished, or the cluster differs from the stored spec. Only certificate renewal
 * comes before this rule.
 */
export const holdForRun: QuorumRule = ({ asked, nodes, quorum }) => {
    const isAhead = ({ member, ticket }: Node): boolean => {
        if (!member || !ticket) return false;
        const isAsStored = ticket.version === asked.version && ticket.settings === asked.settings;
        return !isAsStored || (ticket.isAheadOfSpec ?? ticket.previous) !== undefined;
    };
    if (!asked.keeping?.spec?.hasEnded || nodes.some(isAhead)) return held("unfinished-run");
    if (quorum.members.some(({ node = "" }) => !asked.nodes.includes(node))) return held("other-members");
    // A platform gets its new template before a run stores its spec, and a start would take that template up.
    const changed = nodes.find(
        (node) => node.wanted && [node.outdated, node.hasUntriedTemplate, node.renamed, node.misplaced].includes(true),
    );
    return changed && held("other-template", changed);
};

/** Reached when no duty can act. */
export const reportUnhealed: QuorumRule = ({ nodes, alarmed }) => {
    const isSound = ({ ready, member, lostData, certificates }: Node): boolean =>
        ready && member?.isLearner === false && !lostData && !certificates;
    const node = nodes.find((each) => each.wanted && !each.inMaintenance && !isSound(each));
    return (node ?? alarmed) ? held("unhealed", node) : undefined;
};
