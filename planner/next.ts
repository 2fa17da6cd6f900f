// The order of the rules. The first that applies wins.
import type { Decision } from "./decisions";
import { leaveAdoptedCluster, refuseRotationBesideAdopted } from "./rules/cluster/adoption";
import { backUpBeforeEnd, backUpBeforeUpgrade, backUpNewCluster, backUpToNewStore } from "./rules/cluster/backups";
import { awaitOrder, endCluster, leaveInOrder, spareForeignVoter, yieldToOwner } from "./rules/cluster/ending";
import { regainQuorum, refuseOtherCluster, refuseRestoredByHand, sealTickets } from "./rules/cluster/existence";
import { found } from "./rules/cluster/founding";
import { stamp, recordMembers, refuseForeignMember } from "./rules/cluster/ownership";
import { finishRefounding, recover, restore } from "./rules/cluster/refounding";
import * as duties from "./rules/keeping/duties";
import * as holds from "./rules/keeping/holds";
import { enableComparison, removeCorruptVoter } from "./rules/members/corruption";
import * as joining from "./rules/members/joining";
import { rebuildVoter, removeDeadVoter, removeSurplusVoter, retireOutsiders } from "./rules/members/leaving";
import { repairDrift, restartHungVoter } from "./rules/members/repairs";
import { awaitAgreement, haltAfterRollback, restartStaleVoter, rollBack } from "./rules/members/restarts";
import { awaitEndpoint, awaitVoters, refuseWrongProgram, reportUnfinished, startVoters } from "./rules/members/voters";
import { spreadEpoch, yieldToReclaimer } from "./rules/cluster/reclaiming";
import { beginTurn, finishTurn, listReturned, reportCommand } from "./rules/operations/each";
import { beginMaintenance, endMaintenance, listAfterMaintenance } from "./rules/operations/maintenance";
import { listRestarted, restartNext, restartWithoutQuorum } from "./rules/operations/restarting";
import { awaitReturn, requireQuorum } from "./rules/operations/turns";
import { blockIfSignerDown } from "./signing";
import { blockIfInMaintenance } from "./sparing";
import { awaitListedProxy, awaitStartedProxy, tendProxies } from "./rules/proxies";
import {
    grantClientRights,
    refuseOldPassword,
    refuseOtherClientUser,
    setPasswords,
    switchAuth,
} from "./rules/upkeep/access";
import * as certificates from "./rules/upkeep/certificates";
import { disarm, removeLostFullVoter, reportAlarm } from "./rules/upkeep/disarming";
import { beginDowngrade, endDowngrade } from "./rules/upkeep/downgrade";
import { closeConnections, reportOpenConnections, resumeService, spreadRevocations } from "./rules/upkeep/revoking";
import { defragment, defragmentOutgrown, refuseLargeAdopted, refuseSmallQuota } from "./rules/upkeep/space";
import { awaitClusterVersion, refuseVersion } from "./rules/upkeep/versions";
import type { Intent } from "./desired";
import { hasQuorum, type QuorumRule, type Rule, type View } from "./view";

/** Lists of rules by the name of their phase, in the order in which they are tried. */
type Phases = Record<string, Rule[]>;

const withQuorum = (...rules: QuorumRule[]): Rule[] =>
    rules.map((rule) => (view) => (hasQuorum(view) ? rule(view) : undefined));

const CONVERGE: Phases = {
    identify: [
        refuseOtherCluster,
        spreadEpoch,
        certificates.refuseSkewedClock,
        refuseOldPassword,
        finishRefounding,
        restore,
        refuseRestoredByHand,
    ],
    admit: [
        refuseVersion,
        refuseRotationBesideAdopted,
        refuseSmallQuota,
        refuseOtherClientUser,
        certificates.leaveLapsedAuthority,
        certificates.refuseUntrustedSigner,
    ],
    // Without a quorum, `regainQuorum` always decides something, so no later phase is reached.
    revive: [sealTickets, found, certificates.renewCertificates, rollBack, recover, regainQuorum],
    safeguard: withQuorum(setPasswords, backUpBeforeUpgrade, backUpToNewStore),
    settle: withQuorum(
        startVoters,
        restartHungVoter,
        awaitVoters,
        joining.withdrawLearners,
        retireOutsiders,
        joining.endAfterFailedJoin,
        haltAfterRollback,
        joining.tendLearners,
    ),
    audit: withQuorum(refuseForeignMember, refuseWrongProgram, recordMembers),
    repair: withQuorum(removeDeadVoter, enableComparison, removeCorruptVoter, disarm, endDowngrade, defragmentOutgrown),
    // Adding first tests every newcomer before any vote changes, and avoids etcd's 5 s wait after a new voter.
    grow: withQuorum(refuseLargeAdopted, joining.addLearner, joining.promoteLearner),
    shrink: withQuorum(awaitEndpoint, removeSurplusVoter, rebuildVoter),
    prepare: withQuorum(repairDrift, awaitAgreement, awaitClusterVersion, beginDowngrade, spreadRevocations),
    roll: withQuorum(restartStaleVoter, closeConnections, defragment, removeLostFullVoter),
    finish: withQuorum(
        reportUnfinished,
        switchAuth,
        grantClientRights,
        reportAlarm,
        backUpNewCluster,
        stamp,
        certificates.reportUnrenewed,
    ),
};

const PHASES: Record<Intent, Phases> = {
    converge: CONVERGE,
    destroy: {
        admit: [yieldToOwner, spareForeignVoter],
        safeguard: [backUpBeforeEnd],
        shrink: [retireOutsiders, leaveAdoptedCluster, leaveInOrder, awaitOrder],
        finish: [endCluster],
    },
    revoke: { revive: [resumeService], prepare: [spreadRevocations] },
    "cut-off": {
        revive: [resumeService],
        prepare: [spreadRevocations],
        roll: [closeConnections, reportOpenConnections],
    },
    keep: {
        identify: [holds.holdForOtherCluster, holds.holdWithoutQuorum, ...withQuorum(holds.holdForStoredSpec)],
        renew: withQuorum(certificates.refuseSkewedClock, duties.renew),
        admit: withQuorum(holds.holdForRun, refuseRestoredByHand, duties.liftCorruption),
        settle: withQuorum(duties.startStopped, duties.awaitOwnVoters, duties.settleJoins),
        repair: withQuorum(duties.removeEmptied, duties.removeStranded, duties.rebuildCorrupt, duties.makeRoom),
        grow: withQuorum(duties.grow, duties.rebuildEmptied),
        finish: withQuorum(duties.defragment, holds.reportUnhealed),
    },
    proxies: { settle: [awaitStartedProxy, awaitListedProxy], roll: [tendProxies] },
    restart: {
        settle: [awaitReturn, listRestarted],
        revive: [restartWithoutQuorum, requireQuorum],
        roll: [restartNext],
    },
    each: {
        settle: [finishTurn, awaitReturn, listReturned, reportCommand],
        roll: [requireQuorum, beginTurn],
    },
    "begin-maintenance": { roll: [requireQuorum, beginMaintenance] },
    "end-maintenance": {
        settle: [endMaintenance, awaitReturn, requireQuorum, listAfterMaintenance],
    },
};

/** The one thing to do now. */
export function next(view: View): Decision {
    // A proxy's view has no epoch. Its ticket says whose it is.
    const refusal = view.desired.intent === "proxies" ? undefined : yieldToReclaimer(view);
    if (refusal) return refusal;
    for (const rules of Object.values(PHASES[view.desired.intent])) {
        for (const rule of rules) {
            const decision = rule(view);
            if (decision) return blockIfInMaintenance(blockIfSignerDown(decision, view), view);
        }
    }
    return { kind: "done", code: "done" };
}
