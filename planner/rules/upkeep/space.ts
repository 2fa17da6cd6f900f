// Keeping each database within its quota.
import { isNoSpace } from "../../facts/alarms";
import { megabytes } from "../../../base/sizes";
import type { Database, Decision } from "../../types";
import { followersFirst, handOverIfSpared } from "../../view";
import type { Node, Rule, View } from "../../view";

/** With less room than this, the next writes would raise NOSPACE again. */
const FULL = 0.9;

export const hasRoom = (database?: Database): boolean =>
    database !== undefined && database.size < FULL * database.quota;

/** Every member would pass its gate, which is a read, and the next write would stop them all. */
export const refuseSmallQuota: Rule = ({ voters, desired: { quota } }) => {
    const voter = voters.find(
        ({ adopted, database }) => !adopted && database && quota < database.quota && !hasRoom({ ...database, quota }),
    );
    if (!voter) return undefined;
    const reason =
        `\`settings\` lowers "quota-backend-bytes" to ${megabytes(quota)}, and the database of ${voter.name} takes ` +
        `${megabytes(voter.database?.size ?? 0)}. Keep the quota as it was, until a run has made the database smaller.`;
    return { kind: "blocked", by: "quota", reason };
};

/** A joiner may be sent the whole file, and its alarm would stop the adopted members too. */
export const refuseLargeAdopted: Rule = ({ voters, learners, outsiders, alarmed, desired: { quota } }) => {
    // A join that has begun is seen through, and its alarm with it.
    if (alarmed || learners.length > 0) return undefined;
    const voter = voters.find(({ adopted, database }) => adopted && database && database.size >= quota);
    if (!voter || !outsiders.some(({ wanted }) => wanted)) return undefined;
    const reason =
        `The database of the adopted member ${voter.name} takes ${megabytes(voter.database?.size ?? 0)}, and a new member's ` +
        `quota is ${megabytes(quota)}. Raise "quota-backend-bytes" in \`settings\`, or defragment the adopted members.`;
    return { kind: "blocked", by: "quota", reason };
};

const isFull = ({ observed }: View): boolean => observed.quorum?.alarms.some(isNoSpace) ?? false;

/** A member serves nothing while it defragments, so this is gated as a restart is. */
function defragmentOne(view: View, isWorthIt: (database: Database, voter: Node) => boolean): Decision | undefined {
    // One that runs on deleted files has no folder for the copy, and may hold the last of the data.
    const candidates = view.readyVoters.filter((node) => !node.adopted && !node.lostData && !node.defragmented);
    const [voter] = followersFirst(candidates.filter((node) => node.database && isWorthIt(node.database, node)));
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfSpared(view, voter) ?? { kind: "defragment", node: voter.id };
}

/**
 * Its file stops every member's writes, or will at the next one, though some voter shows that the keys would fit. That
 * befalls a joiner that replays the log, with all that has since been compacted. Such a file is defragmented unasked.
 */
function isOutgrown(database: Database, view: View): boolean {
    const { voters, desired } = view;
    if (!voters.some((voter) => voter.database && voter.database.inUse < FULL * desired.quota)) return false;
    // A user who raises the quota has chosen the cure that needs no room for a copy.
    const quota = Math.max(database.quota, desired.quota);
    return isFull(view) ? !hasRoom({ ...database, quota }) : database.size >= quota;
}

/** Before any member comes or goes, so that writes stop briefly, and the cluster never rests on members that cannot write. */
export const defragmentOutgrown: Rule = (view) => {
    // A learner that is about to vote can lead, or make up the quorum, meanwhile.
    if (view.learners.length > 0 && view.voterCount <= view.desired.nodes.length) return undefined;
    return defragmentOne(view, (database, { wanted }) => wanted && isOutgrown(database, view));
};

export const defragment: Rule = (view) => {
    const { defragmentAbove } = view.desired;
    // etcd counts freed pages only at later writes, and under NOSPACE there are none.
    const isAskedFor = (database: Database): boolean =>
        defragmentAbove !== undefined &&
        (database.size - database.inUse > defragmentAbove || (isFull(view) && !hasRoom(database)));
    return defragmentOne(view, (database) => isAskedFor(database) || isOutgrown(database, view));
};
