// etcd does not enforce its own upgrade path, and a member that has taken a wrong step cannot go back.
import type { Node, Rule } from "../view";

/** From etcd's upgrade guides: the patch that every member must run before the next minor. */
const PATCH_BEFORE_NEXT_MINOR = new Map([
    [5, 26],
    [6, 11],
]);

export const minorOf = (version: string): number => Number(version.split(".")[1]);
const patchOf = (version: string): number => Number(version.split(".")[2]);

export const refuseVersion: Rule = ({ nodes, voters, observed, desired }) => {
    const members = (observed.quorum ? voters : nodes).filter(
        (node) => !node.lostData && (node.version ?? node.ticket),
    );
    const reason = downgrade(members, desired.version) ?? unsafeUpgrade(members, desired.version);
    return reason === undefined ? undefined : { kind: "blocked", by: "version", reason };
};

const versionOf = (node: Node): string => node.version ?? node.ticket?.version ?? "";

/** The cluster's version is its lowest member's, so an upgrade can be taken back until the last member has made it. */
function downgrade(members: Node[], wanted: string): string | undefined {
    const lowest = (node: Node): number =>
        Math.min(minorOf(versionOf(node)), minorOf(node.version ?? node.ticket?.previousVersion ?? versionOf(node)));
    const [first] = members;
    if (!first || members.some((node) => lowest(node) <= minorOf(wanted))) return undefined;
    return (
        `\`version\` is ${wanted}, but the cluster runs ${versionOf(first)}, and an older minor cannot open its data. ` +
        `Set \`version\` to ${versionOf(first)}.`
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
