import { INDEX_TO_COME } from "./forecast";
import { suspectsOf } from "./rules/members/corruption";
import { curedAlarms } from "./rules/upkeep/disarming";
import { megabytes } from "../base/sizes";
import type { Alarm, ClusterStep, Desired, Observed, Step, Wait } from "./types";
import { hasNewAuthorities, majority, othersReady, viewOf, type Node, type View } from "./view";

/** Steps that only keep records, and that a person need not be told of. */
export function isBookkeeping({ kind }: Step | Wait): boolean {
    return ["seal", "retire", "record", "forget", "claim", "list", "unlist", "unmark", "disown", "revoke"].includes(
        kind,
    );
}

export function describe(decision: Step | Wait, observed: Observed, desired: Desired): string {
    const view = viewOf(observed, desired);
    if (!("node" in decision))
        return decision.kind === "wait" ? "wait for a quorum" : describeOnCluster(decision, view);
    const node = view.nodes.find(({ id }) => id === decision.node);
    if (!node) throw new Error(`The step "${decision.kind}" names ${decision.node}, which was not observed.`);
    const { name } = node;

    switch (decision.kind) {
        case "found":
            return `start the cluster on ${name}`;
        case "start":
            return `start ${name} on its data${decision.refresh ? `, with ${changes(node, desired)}` : ""}`;
        case "add":
            return `add ${name} as a learner`;
        case "join":
            return `start ${name}, and wait until it has caught up`;
        case "nudge":
            return `restart ${name}, which has its snapshot`;
        case "promote":
            return `promote ${name} to a voter`;
        case "lead":
            return `move leadership to ${name}`;
        case "remove":
            return `remove ${name}${whyRemoved(node, view)}`;
        case "restart":
            return `restart ${name}, with ${changes(node, desired)}${pauseNotice(view, node)}`;
        case "roll-back":
            return `put ${name} back as it was, on etcd ${(decision.written ? node.ticket?.previous : node.ticket)?.version ?? ""}`;
        case "renew":
            return `renew the certificates of ${name}${whyRenewed(node, desired)}`;
        case "revoke":
            return `tell ${name} which credentials are deleted`;
        case "reopen":
            return `restart ${name}, to close the connections of deleted credentials${pauseNotice(view, node)}`;
        case "defragment": {
            const { size = 0, inUse = 0 } = node.database ?? {};
            return `defragment ${name}, which has ${megabytes(size - inUse)} unused${pauseNotice(view, node)}`;
        }
        case "back-up":
            return `take a snapshot of ${name}${observed.quorum ? "" : ", which is furthest ahead"}`;
        case "refound":
            return refounding(name, decision.source, view);
        case "activate":
            return `start the new cluster on ${name}`;
        case "fence":
            return `take ${name} out of the old cluster${node.hasData ? ", and set its data aside" : ""}`;
        case "unmark":
            return `call off the new cluster that ${name} was stopped for`;
        case "retire":
        case "end":
            return `stop ${name}`;
        case "seal":
            return `seal the ticket of ${name}`;
        case "list":
            return `put ${name} behind the endpoint`;
        case "unlist":
            return `take ${name} out of the endpoint`;
        case "record":
        case "forget":
            return `${decision.kind} ${name} as a node of this cluster`;
        case "wait":
            if (decision.for === "endpoint")
                return `wait for the endpoint to ${node.wanted ? "send" : "stop sending"} clients to ${name}`;
            if (decision.for === "proxy")
                return `wait for the proxy ${observed.laggingProxy ?? ""} to serve from a member that stays, before ${name} leaves`;
            if (decision.for === "storage") return `wait for ${name} to convert its data`;
            if (decision.for === "agreement") return `wait for ${name} to list the same members as the leader`;
            return `wait for ${name} to ${node.member?.isLearner ? "catch up" : "answer"}`;
    }
}

function refounding(
    seed: string,
    sourceId: string | undefined,
    { nodes, observed, desired, established }: View,
): string {
    const source = nodes.find(({ id }) => id === sourceId);
    if (source) {
        const isRanked = nodes.every(({ appliedIndex }) => appliedIndex !== INDEX_TO_COME);
        const at = source.appliedIndex === undefined ? "" : ` at raft index ${source.appliedIndex}`;
        const from = isRanked
            ? `from ${source.name}${at}${seed === source.name ? "" : `, on ${seed}`}`
            : "from the survivor that proves furthest ahead";
        return `if no quorum returns, recover ${from}${desired.backup ? ", saving its data first" : ""}: WRITES THAT IT LACKS ARE LOST`;
    }
    const saving = desired.backup && observed.quorum ? ", save the present data" : "";
    const loss = established ? `${saving}, and stop every member: EVERY WRITE SINCE THAT SNAPSHOT IS LOST` : "";
    return `restore ${desired.restore?.from ?? ""} on ${seed}${loss}`;
}

function describeOnCluster({ kind }: ClusterStep, view: View): string {
    const { observed, desired } = view;
    switch (kind) {
        case "claim":
            return "mark the cluster as this stack's";
        case "begin-downgrade":
            return `have etcd convert its data for ${desired.version}`;
        case "end-downgrade":
            return "end the downgrade";
        case "disarm":
            return `clear the alarm ${describeAlarms(curedAlarms(view), observed)}`;
        case "spend-recovery":
            return "use up `recover`, since there is a quorum";
        case "disown":
            return "delete this stack's keys from the adopted cluster";
        case "switch-auth":
            return `turn auth ${desired.auth ? "on" : "off"}`;
    }
}

export function describeAlarms(alarms: Alarm[], { quorum, nodes }: Observed): string {
    const texts = alarms.map(({ type, memberId }) => {
        const member = quorum?.members.find(({ id }) => id === memberId);
        if (member) return `${type} on ${nodes.find(({ id }) => id === member.node)?.name ?? memberId}`;
        return memberId === "0" ? type : `${type} left by the former member ${memberId}`;
    });
    return texts.join(", ");
}

function changes({ ticket, outdated }: Node, desired: Desired): string {
    const all = [
        ticket?.version !== desired.version && `etcd ${desired.version}`,
        ticket?.settings !== desired.settings && "the new settings",
        ticket &&
            hasNewAuthorities(ticket, desired) &&
            `trust in ${desired.authorities.map(quoted).join(" and ")}${desired.authorities.length === 1 ? " alone" : ""}`,
        outdated && "its new template",
    ];
    return all.filter(Boolean).join(" and ");
}

const quoted = (name = ""): string => `"${name}"`;

function whyRemoved(node: Node, view: View): string {
    if (node.member?.isLearner) return node.wanted ? ", whose join has failed" : ", a learner";
    if (node.lostData) return ", which has lost its data";
    if (suspectsOf(view).suspects.includes(node)) return ", whose data is corrupt";
    if (node.adopted) return ", which was adopted";
    if (node.renamed) return ", to rebuild it";
    return node.ready ? "" : ", which is down";
}

function whyRenewed({ certificates, ticket }: Node, { authorities }: Desired): string {
    if (ticket?.signer !== authorities[0]) return `, from the CA ${quoted(authorities[0])}`;
    if (!certificates) return ", with their new names or lifetime";
    if (certificates.state === "unusable") return `, which cannot be used: ${certificates.reason}`;
    return `, which ${certificates.state === "due" ? "expire" : "expired"} at ${certificates.until}`;
}

function pauseNotice(view: View, node: Node): string {
    return othersReady(view, node) < majority(view.voterCount) ? " (service pauses until it is back)" : "";
}
