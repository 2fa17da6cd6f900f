// etcd does not enforce its own upgrade path, and a member that has taken a wrong step cannot go back.
import { minorOf, minorOn, patchOf, versionOf } from "../../facts/minors";
import type { Node, Rule, View } from "../../view";

/** From etcd's upgrade guides: the patch that every member must run before the next minor. */
const PATCH_BEFORE_NEXT_MINOR = new Map([
    [5, 26],
    [6, 11],
]);

export const refuseVersion: Rule = (view) => {
    const reason = unaskedDowngrade(view) ?? unsafeUpgrade(membersOf(view), view.desired.version);
    return reason === undefined ? undefined : { kind: "blocked", by: "version", reason };
};

/** The leader raises the cluster's version some seconds after the last restart. The next upgrade starts from there. */
export const awaitClusterVersion: Rule = ({ voters, observed, desired }) => {
    const minor = minorOf(desired.version);
    const minors = new Set(voters.map(minorOn));
    if (observed.quorum?.downgradingTo || minors.size > 1 || !voters.every((voter) => voter.ready)) return undefined;
    const voter = voters.find(
        (node) => node.ticket?.previous && minorOn(node) <= minor && (node.storageMinor ?? Infinity) < minorOn(node),
    );
    return voter && { kind: "wait", for: "storage", node: voter.id };
};

function membersOf({ nodes, voters, observed }: View): Node[] {
    return (observed.quorum ? voters : nodes).filter((node) => !node.lostData && (node.version ?? node.ticket));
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

function unaskedDowngrade(view: View): string | undefined {
    const { version, downgradeTo } = view.desired;
    const wanted = minorOf(version);
    const [newest] = membersOf(view).toSorted((a, b) => minorOn(b) - minorOn(a));
    if (!newest || minorOn(newest) <= wanted) return undefined;
    const problem = `\`version\` is ${version}, but the cluster runs ${versionOf(newest)}`;
    if (minorOn(newest) > wanted + 1) {
        return `${problem}, and etcd moves one minor at a time. Downgrade to the newest 3.${minorOn(newest) - 1} first.`;
    }
    const isAsked = downgradeTo === wanted || view.observed.quorum?.downgradingTo === wanted;
    if (isAsked || !isPastDesiredMinor(view)) return undefined;
    return (
        `${problem}, and an older minor cannot open its data as it is. ` +
        `Set \`version\` to ${versionOf(newest)}, or ask for a downgrade with \`downgradeTo: "3.${wanted}"\`.`
    );
}

function unsafeUpgrade(members: Node[], wanted: string): string | undefined {
    for (const node of members) {
        const version = versionOf(node);
        const minor = minorOf(version);
        const patch = PATCH_BEFORE_NEXT_MINOR.get(minor) ?? 0;
        if (minorOf(wanted) <= minor) continue;
        const problem = `\`version\` is ${wanted}, but ${node.name} runs ${version}`;
        if (patchOf(version) < patch) {
            return `${problem}, which is too old to move on from. Run \`pulumi up\` with 3.${minor}.${patch} or a later 3.${minor} first.`;
        }
        if (minorOf(wanted) > minor + 1) {
            return `${problem}, and etcd moves one minor at a time. Run \`pulumi up\` with the newest 3.${minor + 1} first.`;
        }
    }
    return undefined;
}
