// Clearing the alarms whose cause is gone.
import { QUICK_CHANGE, type Table } from "../../entries";
import { describeAlarms, isNoSpace } from "../../facts/alarms";
import type { Alarm } from "../../observed";
import { canRemove, followersFirst, handOverFirst } from "../../facts/stopping";
import type { Node, QuorumRule, Rule, View } from "../../view";
import { hasRoom } from "./space";

const hasOnlyNoSpace = ({ quorum }: View): boolean => quorum?.alarms.every(isNoSpace) ?? false;

/** An adopted member's quota is unknown, so it counts as full only if it has raised NOSPACE. */
function takesWrites({ adopted, database, member }: Node, { quorum }: View): boolean {
    if (!adopted) return hasRoom(database);
    return !quorum?.alarms.some((alarm) => isNoSpace(alarm) && alarm.memberId === member?.id);
}

function curedAlarms(view: View): Alarm[] {
    const { voters, learners, readyVoters, voterCount, quorum } = view;
    if (readyVoters.length < voterCount) return [];
    return (quorum?.alarms ?? []).filter(({ type, memberId }) => {
        if (type === "NOSPACE") {
            // A full learner would raise NOSPACE again at every write, until it votes and can be defragmented.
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

/** A full voter on deleted files cannot be defragmented, and NOSPACE bars a successor. So it leaves first, if that helps. */
export const removeLostFullVoter: QuorumRule = (view) => {
    const { readyVoters, voterCount } = view;
    const kept = readyVoters.filter(({ lostData }) => !lostData);
    const liftsIt = hasOnlyNoSpace(view) && kept.length > 0 && kept.every((node) => takesWrites(node, view));
    if (!view.alarmed || !liftsIt || readyVoters.length < voterCount) return undefined;
    const voter = followersFirst(readyVoters).find((node) => !takesWrites(node, view) && canRemove(view, node));
    return voter && (handOverFirst(view, voter) ?? { kind: "remove", node: voter.id });
};

/** An alarm that is left blocks no other step, so it is reported last. The cluster is still not healthy. */
export const reportAlarm: QuorumRule = ({ alarmed }) => (alarmed ? { kind: "blocked", code: "alarm" } : undefined);

declare module "../../decisions" {
    interface Steps {
        disarm: object;
    }
    interface Actions {
        disarm: { alarm: Alarm };
    }
}

export const table: Table<"disarm", "disarm"> = {
    steps: {
        disarm: {
            traits: QUICK_CHANGE,
            words: ({ view }) => `clear the alarm ${describeAlarms(curedAlarms(view), view.observed)}`,
            actions: ({ view }) => curedAlarms(view).map((alarm) => ({ do: "disarm", alarm })),
        },
    },
    effects: {
        disarm(model, { alarm }) {
            model.alarms = model.alarms.filter(
                ({ type, memberId }) => type !== alarm.type || memberId !== alarm.memberId,
            );
        },
    },
};
