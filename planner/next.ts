import { refuseOtherClientUser, switchAuth } from "./rules/access";
import { leaveAdoptedCluster, refuseRotationBesideAdopted } from "./rules/adoption";
import { backUpBeforeEnd, backUpBeforeUpgrade, backUpNewCluster, backUpToNewStore } from "./rules/backups";
import {
    leaveLapsedAuthority,
    refuseSkewedClock,
    refuseUntrustedSigner,
    renewCertificates,
} from "./rules/certificates";
import { removeCorruptVoter } from "./rules/corruption";
import { disarm, removeLostFullVoter, reportAlarm } from "./rules/disarming";
import { beginDowngrade, endDowngrade } from "./rules/downgrade";
import { awaitOrder, endCluster, leaveInOrder, spareForeignVoter, yieldToOwner } from "./rules/ending";
import { found, regainQuorum, refuseOtherCluster, sealTickets } from "./rules/existence";
import { addLearner, endAfterFailedJoin, promoteLearner, tendLearners, withdrawLearners } from "./rules/joining";
import { rebuildVoter, removeDeadVoter, removeSurplusVoter, retireOutsiders } from "./rules/leaving";
import { claim, recordMembers, refuseForeignMember } from "./rules/ownership";
import { finishRefounding, recover, restore } from "./rules/refounding";
import { awaitAgreement, haltAfterRollback, restartStaleVoter, rollBack } from "./rules/restarts";
import { closeConnections, reportOpenConnections, resumeService, spreadRevocations } from "./rules/revoking";
import { defragment, defragmentOutgrown, refuseLargeAdopted, refuseSmallQuota } from "./rules/space";
import { awaitClusterVersion, refuseVersion } from "./rules/versions";
import { awaitEndpoint, awaitVoters, refuseWrongProgram, reportUnfinished, startVoters } from "./rules/voters";
import type { Decision, Desired, Intent, Observed } from "./types";
import { viewOf, type Rule } from "./view";

const TO_LIVE: Rule[] = [
    refuseOtherCluster,
    refuseSkewedClock,
    finishRefounding,
    restore,
    refuseVersion,
    refuseRotationBesideAdopted,
    refuseSmallQuota,
    refuseOtherClientUser,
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
    backUpToNewStore,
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
    spreadRevocations,
    restartStaleVoter,
    closeConnections,
    defragment,
    removeLostFullVoter,
    reportUnfinished,
    switchAuth,
    reportAlarm,
    backUpNewCluster,
    claim,
];

const TO_END: Rule[] = [
    yieldToOwner,
    spareForeignVoter,
    backUpBeforeEnd,
    retireOutsiders,
    leaveAdoptedCluster,
    leaveInOrder,
    awaitOrder,
    endCluster,
];

const RULES: Record<Intent, Rule[]> = {
    converge: TO_LIVE,
    destroy: TO_END,
    revoke: [resumeService, spreadRevocations],
    "cut-off": [resumeService, spreadRevocations, closeConnections, reportOpenConnections],
};

/** The one thing to do now. The first rule that applies wins. */
export function next(observed: Observed, desired: Desired): Decision {
    const view = viewOf(observed, desired);
    for (const rule of RULES[desired.intent]) {
        const decision = rule(view);
        if (decision) return decision;
    }
    return { kind: "done" };
}
