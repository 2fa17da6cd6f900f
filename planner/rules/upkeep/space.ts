// Keeping each database within its quota.
import { megabytes } from "../../../base/sizes";
import { onMember } from "../../actions";
import type { Decision } from "../../decisions";
import type { Table } from "../../entries";
import { isNoSpace } from "../../facts/alarms";
import type { Database } from "../../observed";
import { followersFirst, handOverIfQuorumStays, pauseNotice } from "../../facts/stopping";
import type { Node, QuorumRule, Rule, View } from "../../view";

/** With less room than this, the next writes would raise NOSPACE again. */
const FULL = 0.9;

export const hasRoom = (database?: Database): boolean =>
    database !== undefined && database.size < FULL * database.quota;

/** Under too small a quota every member would pass its gate, which only reads. The next write would raise NOSPACE. */
export const refuseSmallQuota: Rule = ({ voters, desired: { quota } }) => {
    const voter = voters.find(
        ({ adopted, database }) => !adopted && database && quota < database.quota && !hasRoom({ ...database, quota }),
    );
    return voter && { kind: "rejected", code: "small-quota", node: voter.id };
};

/** A joiner may be sent the whole file, and its alarm would stop the adopted members too. */
export const refuseLargeAdopted: QuorumRule = ({ voters, learners, outsiders, alarmed, desired: { quota } }) => {
    // A join that has begun is finished, and so is the cure of any alarm that it raises.
    if (alarmed || learners.length > 0) return undefined;
    const voter = voters.find(({ adopted, database }) => adopted && database && database.size >= quota);
    if (!voter || !outsiders.some(({ wanted }) => wanted)) return undefined;
    return { kind: "rejected", code: "large-adopted", node: voter.id };
};

const isFull = ({ quorum }: View): boolean => quorum?.alarms.some(isNoSpace) ?? false;

/** A member serves nothing while it defragments, so this is gated as a restart is. */
function defragmentOne(view: View, isWorthIt: (database: Database, voter: Node) => boolean): Decision | undefined {
    // A member on deleted files has no folder for the copy, and may hold the last of the data. Each member gets one
    // turn, since under heavy writes a database passes the threshold again before the others have had theirs.
    const candidates = view.readyVoters.filter(
        ({ adopted, lostData, done }) => !adopted && !lostData && !done?.includes("defragment"),
    );
    const [voter] = followersFirst(candidates.filter((node) => node.database && isWorthIt(node.database, node)));
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfQuorumStays(view, voter) ?? { kind: "defragment", node: voter.id };
}

/**
 * Whether this file has raised NOSPACE, or will at the next write, although another voter shows that the keys fit. That
 * happens to a joiner that replays the log, compacted values included. Such a file is defragmented unasked.
 */
function isOutgrown(database: Database, view: View): boolean {
    const { voters, desired } = view;
    if (!voters.some((voter) => voter.database && voter.database.inUse < FULL * desired.quota)) return false;
    // If the user is raising the quota, go by the new one: that cure needs no disk space for a copy.
    const quota = Math.max(database.quota, desired.quota);
    return isFull(view) ? !hasRoom({ ...database, quota }) : database.size >= quota;
}

/** This precedes any change of members, so that writes stop only briefly and the quorum never rests on full members. */
export const defragmentOutgrown: QuorumRule = (view) => {
    // Promote a waiting learner first: it can lead, or make up the quorum, while another member defragments.
    if (view.learners.length > 0 && view.voterCount <= view.desired.nodes.length) return undefined;
    return defragmentOne(view, (database, { wanted }) => wanted && isOutgrown(database, view));
};

export const defragment: QuorumRule = (view) => {
    const { defragmentAboveMiB } = view.desired;
    // etcd counts freed pages only at later writes, and under NOSPACE there are none.
    const isAskedFor = (database: Database): boolean =>
        defragmentAboveMiB !== undefined &&
        (database.size - database.inUse > defragmentAboveMiB * 2 ** 20 || (isFull(view) && !hasRoom(database)));
    return defragmentOne(view, (database) => isAskedFor(database) || isOutgrown(database, view));
};

/** Below the 80% at which the alert fires. The gain must be worth a member's pause. */
const NEARLY_FULL = 0.7;
const LEAST_GAIN = 0.1;

export const isNearQuota = ({ size, inUse, quota }: Database): boolean =>
    size >= NEARLY_FULL * quota && size - inUse >= LEAST_GAIN * quota;

export const defragmentNearQuota: QuorumRule = (view) =>
    defragmentOne(view, (database) => isNearQuota(database) || (isFull(view) && !hasRoom(database)));

declare module "../../decisions" {
    interface Steps {
        defragment: OnNode;
    }
    interface Actions {
        defragment: OnMember;
    }
}

export const table: Table<"defragment", "defragment"> = {
    steps: {
        defragment: {
            traits: { isShown: true, pauses: "member", starts: false, blamesNode: false },
            words({ node, view }) {
                const { size = 0, inUse = 0 } = node.database ?? {};
                return `defragment ${node.name}, which has ${megabytes(size - inUse)} unused${pauseNotice(view, node)}`;
            },
            actions: ({ node }) => [{ do: "defragment", ...onMember(node) }],
        },
    },
    effects: {
        defragment(model, action) {
            const node = model.node(action.node);
            node.database &&= { ...node.database, size: node.database.inUse };
        },
    },
};
