// Corrupt members, alarms and unused space.
import { isCorruption } from "../alarms";
import { megabytes } from "../sizes";
import type { Alarm, Database } from "../types";
import { canRemove, followersFirst, handOverFirst, handOverIfSpared, majority } from "../view";
import type { Node, Rule, View } from "../view";

/** With less room than this, the next writes would raise NOSPACE again. */
const FULL = 0.9;

const hasRoom = (database?: Database): boolean => database !== undefined && database.size < FULL * database.quota;

/** The voters whose data is in doubt. `proven` if a majority has outvoted them. */
export function suspectsOf({ voters, voterCount, observed }: View): { suspects: Node[]; proven: boolean } {
    const hashed = voters.filter(({ hash }) => hash !== undefined);
    const sharing = (node: Node): number => hashed.filter(({ hash }) => hash === node.hash).length;
    const accused = observed.quorum?.alarms.filter(isCorruption).map(({ memberId }) => memberId);
    if (hashed.every((node) => sharing(node) === hashed.length)) {
        // etcd blames whoever differs from the leader, so its word counts only where a majority of others agree.
        const named = voters.filter(({ member }) => member && accused?.includes(member.id));
        const others = hashed.filter((node) => !named.includes(node));
        return { suspects: others.length >= majority(voterCount) ? named : [], proven: true };
    }
    const suspects = hashed.filter((node) => sharing(node) < majority(voterCount));
    return { suspects, proven: suspects.length < hashed.length };
}

/** Before any join, since a corrupt leader would hand its data on. The node then joins again, as any other does. */
export const removeCorruptVoter: Rule = (view) => {
    const { suspects, proven } = suspectsOf(view);
    if (suspects.length === 0) return undefined;
    // Without a majority only the user can choose, by keeping some and not others.
    const chosen = suspects.filter((node) => !node.wanted || node.renamed);
    const candidates = proven ? suspects : chosen.length < suspects.length ? chosen : [];
    const voter = followersFirst(candidates).find((node) => canRemove(view, node) && !(node.adopted && node.wanted));
    if (!voter) return { kind: "blocked", by: "corruption" };
    return handOverFirst(view, voter, candidates) ?? { kind: "remove", node: voter.id };
};

/** Every member would pass its gate, which is a read, and the next write would stop them all. */
export const refuseSmallQuota: Rule = ({ voters, desired: { quota } }) => {
    const voter = voters.find(({ database }) => database && quota < database.quota && !hasRoom({ ...database, quota }));
    if (!voter) return undefined;
    const reason =
        `\`settings\` lowers "quota-backend-bytes" to ${megabytes(quota)}, and the database of ${voter.name} takes ` +
        `${megabytes(voter.database?.size ?? 0)}. Keep the quota as it was, until a run has made the database smaller.`;
    return { kind: "blocked", by: "quota", reason };
};

export function curedAlarms({ voters, readyVoters, voterCount, observed }: View): Alarm[] {
    if (readyVoters.length < voterCount) return [];
    return (observed.quorum?.alarms ?? []).filter(({ type, memberId }) => {
        if (type === "NOSPACE") return voters.every(({ database }) => hasRoom(database));
        if (voterCount === 1) return voters[0]?.member?.id !== memberId;
        return voters.every(({ hash }) => hash !== undefined && hash === voters[0]?.hash);
    });
}

export const disarm: Rule = (view) => (curedAlarms(view).length > 0 ? { kind: "disarm" } : undefined);

/** A member serves nothing while it defragments, so this is gated as a restart is. */
export const defragment: Rule = (view) => {
    const { defragmentAbove } = view.desired;
    if (defragmentAbove === undefined) return undefined;
    // etcd counts freed pages only at later writes, and under NOSPACE there are none.
    const isFull = view.observed.quorum?.alarms.some(({ type }) => type === "NOSPACE") ?? false;
    const isWorthIt = (database: Database): boolean =>
        database.size - database.inUse > defragmentAbove || (isFull && !hasRoom(database));
    const [voter] = followersFirst(
        view.readyVoters.filter(({ database, defragmented }) => database && !defragmented && isWorthIt(database)),
    );
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfSpared(view, voter) ?? { kind: "defragment", node: voter.id };
};

/** Last: an alarm stands in the way of nothing that could be done, but the cluster is not healthy. */
export const reportAlarm: Rule = ({ alarmed }) => (alarmed ? { kind: "blocked", by: "alarm" } : undefined);
