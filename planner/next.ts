import { switchAuth } from "./rules/access";
import { leaveAdoptedCluster, refuseRotationBesideAdopted } from "./rules/adoption";
import { backUpBeforeEnd, backUpBeforeUpgrade } from "./rules/backups";
import { leaveLapsedAuthority, refuseUntrustedSigner, renewCertificates } from "./rules/certificates";
import { removeCorruptVoter } from "./rules/corruption";
import { disarm, removeLostFullVoter, reportAlarm } from "./rules/disarming";
import { beginDowngrade, endDowngrade } from "./rules/downgrade";
import { awaitOrder, endCluster, leaveInOrder, yieldToOwner } from "./rules/ending";
import { found, regainQuorum, refuseOtherCluster, sealTickets } from "./rules/existence";
import { addLearner, endAfterFailedJoin, promoteLearner, tendLearners, withdrawLearners } from "./rules/joining";
import { rebuildVoter, removeDeadVoter, removeSurplusVoter, retireOutsiders } from "./rules/leaving";
import { claim, recordMembers, refuseForeignMember } from "./rules/ownership";
import { finishRefounding, recover, restore } from "./rules/refounding";
import { awaitAgreement, haltAfterRollback, restartStaleVoter, rollBack } from "./rules/restarts";
import { defragment, defragmentOutgrown, refuseLargeAdopted, refuseSmallQuota } from "./rules/space";
import { awaitClusterVersion, refuseVersion } from "./rules/versions";
import { awaitEndpoint, awaitVoters, refuseWrongProgram, reportUnfinished, startVoters } from "./rules/voters";
import type { Decision, Desired, Observed } from "./types";
import { viewOf, type Rule } from "./view";

const TO_LIVE: Rule[] = [
    refuseOtherCluster,
    finishRefounding,
    restore,
    refuseVersion,
    refuseRotationBesideAdopted,
    refuseSmallQuota,
    leaveLapsedAuthority,
    refuseUntrustedSigner,
    sealTickets,
    found,
    renewCertificates,
    rollBack,
    recover,
    regainQuorum,
    // From here on there is a quorum.
    backUpBeforeUpgrade,
    startVoters,
    awaitVoters,
    withdrawLearners,
    retireOutsiders,
    endAfterFailedJoin,
    haltAfterRollback,
    tendLearners,
    refuseForeignMember,
    refuseWrongProgram,
    recordMembers,
    removeDeadVoter,
    removeCorruptVoter,
    disarm,
    endDowngrade,
    defragmentOutgrown,
    refuseLargeAdopted,
    // Adding before promoting proves every newcomer before any vote changes, and escapes etcd's five-second rule.
    addLearner,
    promoteLearner,
    awaitEndpoint,
    removeSurplusVoter,
    rebuildVoter,
    awaitAgreement,
    awaitClusterVersion,
    beginDowngrade,
    restartStaleVoter,
    defragment,
    removeLostFullVoter,
    reportUnfinished,
    switchAuth,
    reportAlarm,
    claim,
];

const TO_END: Rule[] = [
    yieldToOwner,
    backUpBeforeEnd,
    retireOutsiders,
    leaveAdoptedCluster,
    leaveInOrder,
    awaitOrder,
    endCluster,
];

/** The one thing to do now. The first rule that applies wins. */
export function next(observed: Observed, desired: Desired): Decision {
    const view = viewOf(observed, desired);
    for (const rule of desired.ending ? TO_END : TO_LIVE) {
        const decision = rule(view);
        if (decision) return decision;
    }
    return { kind: "done" };
}
