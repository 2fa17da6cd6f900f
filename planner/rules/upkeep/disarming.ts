// Clearing the alarms whose cause is gone.
import { isNoSpace } from "../../facts/alarms";
import type { Alarm } from "../../types";
import { canRemove, followersFirst, handOverFirst } from "../../view";
import type { Node, Rule, View } from "../../view";
import { hasRoom } from "./space";

const hasOnlyNoSpace = ({ observed }: View): boolean => observed.quorum?.alarms.every(isNoSpace) ?? false;

/** An adopted member's quota is unknown, but one that is full says so itself. */
function takesWrites({ adopted, database, member }: Node, { observed }: View): boolean {
    if (!adopted) return hasRoom(database);
    return !observed.quorum?.alarms.some((alarm) => isNoSpace(alarm) && alarm.memberId === member?.id);
}

export function curedAlarms(view: View): Alarm[] {
    const { voters, learners, readyVoters, voterCount, observed } = view;
    if (readyVoters.length < voterCount) return [];
    return (observed.quorum?.alarms ?? []).filter(({ type, memberId }) => {
        if (type === "NOSPACE") {
            // A learner would raise it again at every write, until it votes and can be defragmented.
            const isLearners = learners.some(({ member }) => member?.id === memberId);
            return !isLearners && voters.every((voter) => takesWrites(voter, view));
        }
        if (voterCount === 1) return voters[0]?.member?.id !== memberId;
        return voters.every(({ hash }) => hash !== undefined && hash === voters[0]?.hash);
    });
}

export const disarm: Rule = (view) => (curedAlarms(view).length > 0 ? { kind: "disarm" } : undefined);

/** For a run that ends early. A NOSPACE outlives the member that raised it, and would keep a sound cluster from writing. */
export const disarmNoSpace: Rule = (view) => (hasOnlyNoSpace(view) ? disarm(view) : undefined);

/** Deleted files cannot be defragmented. No successor can come under the alarm, so their member leaves first, if that lifts it. */
export const removeLostFullVoter: Rule = (view) => {
    const { readyVoters, voterCount } = view;
    const kept = readyVoters.filter(({ lostData }) => !lostData);
    const liftsIt = hasOnlyNoSpace(view) && kept.length > 0 && kept.every((node) => takesWrites(node, view));
    if (!view.alarmed || !liftsIt || readyVoters.length < voterCount) return undefined;
    const voter = followersFirst(readyVoters).find((node) => !takesWrites(node, view) && canRemove(view, node));
    return voter && (handOverFirst(view, voter) ?? { kind: "remove", node: voter.id });
};

/** Last: an alarm stands in the way of nothing that could be done, but the cluster is not healthy. */
export const reportAlarm: Rule = ({ alarmed }) => (alarmed ? { kind: "blocked", by: "alarm" } : undefined);
