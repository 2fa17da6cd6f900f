import { setTimeout as sleep } from "node:timers/promises";
import { killEtcdUnder } from "../../support/system/processes";
import type { JournaledDisk } from "../bed/disk";
import type { LocalNode } from "../bed/local";
import { killRun, FAULTS_WITHOUT_PULUMI } from "../faults";
import { losingData, onNode, type Harm } from "../harms";
import type { Fault, Trial } from "../trial";
import type { KitOperator } from "./operator";

const HOUR_MS = 3600_000;
/** The last is past the life of every certificate. */
const SKEWS_MS = [-3 * HOUR_MS, 3 * HOUR_MS, 1200 * 24 * HOUR_MS];
/** It has to wait for the run's lock first. */
const MAINTENANCE_MS = 25_000;

const kitOf = ({ operator }: Trial) => operator as KitOperator;
const hasData = ({ isMember }: LocalNode) => isMember;

const damage =
    (part: "log" | "database"): Harm<LocalNode> =>
    (victim, trial) => {
        trial.harmed.damaged.add(victim.node.id);
        return losingData<LocalNode>((node) => node.damage(part))(victim, trial);
    };

const raiseNoSpace: Harm = async ({ node }, trial) => {
    const raising = node.ask(async ({ maintenance }) => {
        const { header } = await maintenance.status();
        await maintenance.alarm({ action: "Activate", alarm: "NoSpace", memberID: header.member_id });
    });
    // It takes a voter and a quorum.
    await raising.catch(() => trial.harmless++);
};

const beginMaintenance: Harm = async ({ node }, trial) => {
    if (!kitOf(trial).hasKit) return void trial.harmless++;
    const end = new Date(Date.now() + MAINTENANCE_MS);
    trial.rivals.push(kitOf(trial).beginMaintenance(node.id, end));
    return () => sleep(Math.max(0, end.getTime() - Date.now()));
};

/** Their order gives the seeds their meaning. */
export const KIT_FAULTS: Record<string, Fault> = {
    ...FAULTS_WITHOUT_PULUMI,
    NOSPACE: onNode(raiseNoSpace, ({ pid }) => pid),
    "a damaged log": onNode(damage("log"), hasData),
    "a damaged database": onNode(damage("database"), hasData),
    "a skewed clock": {
        outlastsRun: true,
        async strike(trial) {
            const { env } = kitOf(trial);
            env.SKEW_MS = String(trial.random.pick(SKEWS_MS));
            trial.note(`by ${Number(env.SKEW_MS) / HOUR_MS} hours`);
            await killRun(trial);
            return () => (env.SKEW_MS = "0");
        },
        afterwards: (trial) => trial.attempt(),
    },
    "an old state": {
        strike: async () => {},
        afterwards(trial) {
            // A destroyed cluster's state would not name the nodes of the one that was founded after it.
            if (trial.operation === "destroy" && kitOf(trial).hasOnlyNewNodes) trial.harmless++;
            else kitOf(trial).loadOldState();
        },
    },
    "a power cut": {
        needsOfDisk: "journal",
        async strike(trial) {
            const operator = kitOf(trial);
            const { disk, nodesFolder } = operator.bed;
            await (disk as JournaledDisk).cutPower(() => operator.killAll().then(() => killEtcdUnder(nodesFolder)));
        },
    },
    "kill -9 of the keeper": {
        strike: async (trial) => void (kitOf(trial).keeper?.child.kill("SIGKILL") || trial.harmless++),
    },
    "a member in maintenance": { ...onNode(beginMaintenance, hasData), outlastsRun: true },
    "a reclaim": {
        strike: killRun,
        afterwards(trial) {
            if (!kitOf(trial).hasKit) return void trial.harmless++;
            kitOf(trial).reclaim();
            // A stack that has yet to take the cluster cannot destroy it.
            trial.program ??= trial.change.from ?? trial.change.to;
        },
    },
};
