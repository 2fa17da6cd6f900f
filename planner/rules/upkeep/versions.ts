// etcd does not enforce its own upgrade path, and a member that has taken a wrong step cannot go back.
import { minorOf, patchOf } from "../../../base/versions";
import type { Rejected } from "../../decisions";
import { minorOn, versionOf } from "../../facts/minors";
import type { Node, QuorumRule, Rule, View } from "../../view";

/** From etcd's upgrade guides: the patch that every member must run before the next minor. */
const PATCH_BEFORE_NEXT_MINOR: Partial<Record<number, number>> = { 5: 32, 6: 11 };

export const refuseVersion: Rule = (view) => unaskedDowngrade(view) ?? unsafeUpgrade(view);

/** The leader raises the cluster's version some seconds after the last restart. The next upgrade starts from there. */
export const awaitClusterVersion: QuorumRule = ({ voters, quorum, desired }) => {
    const minor = minorOf(desired.version);
    const minors = new Set(voters.map(minorOn));
    if (quorum.downgradingTo || minors.size > 1 || !voters.every((voter) => voter.ready)) return undefined;
    const voter = voters.find(
        (node) => node.ticket?.previous && minorOn(node) <= minor && (node.storageMinor ?? Infinity) < minorOn(node),
    );
    return voter && { kind: "wait", for: "storage", node: voter.id };
};

function membersOf({ nodes, voters, quorum }: View): Node[] {
    return (quorum ? voters : nodes).filter((node) => !node.lostData && (node.version ?? node.ticket));
}

/** The cluster's version is its lowest member's, so an upgrade can be taken back until the last member has made it. */
export function isPastDesiredMinor(view: View): boolean {
    const members = membersOf(view);
    const wanted = minorOf(view.desired.version);
    if (members.some(({ version }) => version && minorOf(version) <= wanted)) return false;
    const lowest = (node: Node): number =>
        Math.min(minorOn(node), minorOf(node.version ?? node.ticket?.previous?.version ?? versionOf(node)));
    return (
        members.some(({ storageMinor = 0 }) => storageMinor > wanted) ||
        (members.length > 0 && members.every((node) => lowest(node) > wanted))
    );
}

function unaskedDowngrade(view: View): Rejected | undefined {
    const { version, downgradeTo } = view.desired;
    const wanted = minorOf(version);
    const [newest] = membersOf(view).toSorted((a, b) => minorOn(b) - minorOn(a));
    if (!newest || minorOn(newest) <= wanted) return undefined;
    if (minorOn(newest) > wanted + 1) return { kind: "rejected", code: "long-downgrade", node: newest.id };
    const isAsked = minorOf(downgradeTo ?? "") === wanted || view.quorum?.downgradingTo === wanted;
    if (isAsked || !isPastDesiredMinor(view)) return undefined;
    return { kind: "rejected", code: "unasked-downgrade", node: newest.id };
}

function unsafeUpgrade(view: View): Rejected | undefined {
    const wanted = minorOf(view.desired.version);
    for (const node of membersOf(view).filter((member) => minorOn(member) < wanted)) {
        const patch = PATCH_BEFORE_NEXT_MINOR[minorOn(node)] ?? 0;
        if (patchOf(versionOf(node)) < patch) return { kind: "rejected", code: "old-patch", node: node.id, patch };
        if (wanted > minorOn(node) + 1) return { kind: "rejected", code: "long-upgrade", node: node.id };
    }
    return undefined;
}
