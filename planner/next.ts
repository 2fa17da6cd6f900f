import { awaitOrder, endCluster, leaveInOrder, yieldToOwner } from "./rules/ending";
import { found, regainQuorum, refuseOtherCluster, sealTickets } from "./rules/existence";
import { addLearner, endAfterFailedJoin, promoteLearner, tendLearners, withdrawLearners } from "./rules/joining";
import { rebuildVoter, removeDeadVoter, removeSurplusVoter, retireOutsiders } from "./rules/leaving";
import { claim, recordMembers, refuseForeignMember } from "./rules/ownership";
import { refuseVersion } from "./rules/versions";
import {
    awaitEndpoint,
    awaitVoters,
    refuseWrongProgram,
    reportUnfinished,
    restartStaleVoter,
    startVoters,
} from "./rules/voters";
import type { Decision, Desired, Observed } from "./types";
import { viewOf, type Rule } from "./view";

const TO_LIVE: Rule[] = [
    refuseOtherCluster,
    refuseVersion,
    sealTickets,
    found,
    regainQuorum,
    // From here on there is a quorum.
    startVoters,
    awaitVoters,
    withdrawLearners,
    retireOutsiders,
    endAfterFailedJoin,
    tendLearners,
    refuseForeignMember,
    refuseWrongProgram,
    recordMembers,
    removeDeadVoter,
    // Adding before promoting proves every newcomer before any vote changes, and escapes etcd's five-second rule.
    addLearner,
    promoteLearner,
    awaitEndpoint,
    removeSurplusVoter,
    rebuildVoter,
    restartStaleVoter,
    reportUnfinished,
    claim,
];

const TO_END: Rule[] = [yieldToOwner, retireOutsiders, leaveInOrder, awaitOrder, endCluster];

/** The one thing to do now. The first rule that applies wins. */
export function next(observed: Observed, desired: Desired): Decision {
    const view = viewOf(observed, desired);
    for (const rule of desired.ending ? TO_END : TO_LIVE) {
        const decision = rule(view);
        if (decision) return decision;
    }
    return { kind: "done" };
}
