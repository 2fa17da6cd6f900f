import { refuseOtherClientUser, switchAuth } from "./rules/upkeep/access";
import { leaveAdoptedCluster, refuseRotationBesideAdopted } from "./rules/cluster/adoption";
import { backUpBeforeEnd, backUpBeforeUpgrade, backUpNewCluster, backUpToNewStore } from "./rules/cluster/backups";
import {
    leaveLapsedAuthority,
    refuseSkewedClock,
    refuseUntrustedSigner,
    renewCertificates,
} from "./rules/upkeep/certificates";
import { removeCorruptVoter } from "./rules/members/corruption";
import { disarm, removeLostFullVoter, reportAlarm } from "./rules/upkeep/disarming";
import { beginDowngrade, endDowngrade } from "./rules/upkeep/downgrade";
import { awaitOrder, endCluster, leaveInOrder, spareForeignVoter, yieldToOwner } from "./rules/cluster/ending";
import { found, regainQuorum, refuseOtherCluster, sealTickets } from "./rules/cluster/existence";
import {
    addLearner,
    endAfterFailedJoin,
    promoteLearner,
    tendLearners,
    withdrawLearners,
} from "./rules/members/joining";
import { rebuildVoter, removeDeadVoter, removeSurplusVoter, retireOutsiders } from "./rules/members/leaving";
import { claim, recordMembers, refuseForeignMember } from "./rules/cluster/ownership";
import { finishRefounding, recover, restore } from "./rules/cluster/refounding";
import { awaitAgreement, haltAfterRollback, restartStaleVoter, rollBack } from "./rules/members/restarts";
import { closeConnections, reportOpenConnections, resumeService, spreadRevocations } from "./rules/upkeep/revoking";
import { defragment, defragmentOutgrown, refuseLargeAdopted, refuseSmallQuota } from "./rules/upkeep/space";
import { awaitClusterVersion, refuseVersion } from "./rules/upkeep/versions";
import { awaitEndpoint, awaitVoters, refuseWrongProgram, reportUnfinished, startVoters } from "./rules/members/voters";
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
