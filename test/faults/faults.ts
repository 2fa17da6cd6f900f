import { signalIfAlive } from "../support/system/processes";
import type { SizedDisk } from "./bed/disk";
import { drop } from "./bed/firewall";
import type { LocalBed, LocalNode } from "./bed/local";
import { PROVIDER_GROUP } from "./groups.cjs";
import { freeze, kill, onEachRole, onNode, wipe } from "./harms";
import type { PulumiOperator } from "./operators/pulumi";
import type { Fault, Trial } from "./trial";

export function killRun({ run }: Trial) {
    run.child.kill("SIGKILL");
    return Promise.resolve();
}

const killProvider: Fault["strike"] = async (trial, { pid }) =>
    pid ? signalIfAlive(pid, "SIGKILL") : void trial.harmless++;

const rerunWith = (flag: string): Fault => ({
    needsPulumi: true,
    strike: killRun,
    afterwards(trial) {
        const resources = (trial.operator as PulumiOperator).stack
            .resources()
            .filter(({ type }) => /:(NodeName|LocalNode|Member|Membership)$/.test(type));
        // A destroy may have finished before a later fault.
        if (resources.length === 0) return void trial.harmless++;
        const { urn } = trial.random.pick(resources);
        trial.note(`${flag} ${urn.split("$").at(-1)}`);
        // Only `up` has `--replace`.
        if (flag === "--replace") trial.program ??= trial.change.from;
        return trial.attempt([flag, urn, ...(trial.program ? [] : ["--target-dependents"])]);
    },
});

/** Those of the local platform. Their order gives the seeds their meaning. */
export const FAULTS: Record<string, Fault> = {
    "kill -9 of the CLI": { strike: killRun },
    "kill -9 of the provider": { needsPulumi: true, strike: killProvider },
    "Ctrl-C": {
        async strike({ operator, run, random }) {
            await operator.interrupt(run);
            if (random.chance(0.5)) run.child.kill("SIGINT");
        },
    },
    ...onEachRole("kill", kill),
    ...onEachRole("freeze", freeze),
    ...onEachRole("wipe", wipe),
    "a partition between members": onNode<LocalNode>(async ({ node }, trial) => {
        const recover = trial.harmed.impair(node);
        const { port } = node;
        const itsOwnCalls = `meta skgid ${port} tcp sport != { ${port}, ${port + 2} } tcp dport != ${port}`;
        const mend = drop(`tcp dport ${port + 1}`, itsOwnCalls);
        return () => (recover(), mend());
    }),
    "a partition between Pulumi and a member": onNode<LocalNode>(async ({ node }) => {
        // It still serves, so it counts towards a quorum.
        return drop(`meta skgid ${PROVIDER_GROUP} tcp dport { ${node.port}, ${node.port + 2} }`);
    }),
    "a dropped call or reply": { strike: async () => "4 DEADLINE_EXCEEDED: the campaign has dropped it" },
    "a full disk": { needsOfDisk: "size", strike: ({ bed }) => ((bed as LocalBed).disk as SizedDisk).fill() },
    "a second run at the same time": {
        strike: async (trial) => void trial.rivals.push(await trial.operator.startRival(trial.program)),
    },
    "the program reverted": {
        strike: killRun,
        afterwards: (trial) => void (trial.program = trial.change.back ?? trial.change.from),
    },
    "the program changed": {
        strike: killRun,
        afterwards(trial) {
            const program = trial.program ?? trial.change.from;
            trial.program = { ...program, size: program?.size === 5 ? 3 : 5, settings: { "snapshot-count": 5000 } };
        },
    },
    // The trial also fails the first new node, if there is one.
    "--continue-on-error": {
        flags: ["--continue-on-error"],
        needsPulumi: true,
        strike: killProvider,
    },
    "--target": rerunWith("--target"),
    "--replace": rerunWith("--replace"),
};

/** Those of them that need nothing of the platform. */
export const faultsNamed = (...names: string[]) => Object.fromEntries(names.map((name) => [name, FAULTS[name]]));

export const FAULTS_WITHOUT_PULUMI = Object.fromEntries(
    Object.entries(FAULTS).filter(([, { needsPulumi }]) => !needsPulumi),
);
