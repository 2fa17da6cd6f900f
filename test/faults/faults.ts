import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { killEtcdUnder, signalIfAlive } from "../support/scratch";
import { fillDisk } from "./bed/disk";
import { PROVIDER_GROUP } from "./groups.cjs";
import { holdersOf, type Node } from "./bed/nodes";
import type { PulumiOperator } from "./operators/pulumi";
import type { Fault, Role, Trial } from "./trial";

function killRun({ run }: Trial) {
    run.child.kill("SIGKILL");
    return Promise.resolve();
}

const killProvider: Fault["strike"] = async (_trial, { pid }) => signalIfAlive(pid, "SIGKILL");

function drop(node: Node, ...matches: string[]) {
    const table = `inet cut${node.port}`;
    const rules = matches.map((match) => `${match} drop;`).join(" ");
    execFileSync("nft", ["-f", "-"], {
        input: `table ${table} { chain out { type filter hook output priority 0; ${rules} }; }\n`,
    });
    return () => execFileSync("nft", [`delete table ${table}`]);
}

type Harm = (victim: { node: Node; isNeeded: boolean }, trial: Trial) => Promise<(() => unknown) | void>;

const ROLES: Role[] = ["joiner", "follower", "leader"];

const onNode = (harm: Harm, role?: Role): Fault => ({
    async strike(trial, moment) {
        const victim = await trial.victim(role ?? trial.random.pick(ROLES), moment);
        return victim && harm(victim, trial);
    },
});

const HARMS: Record<string, Harm> = {
    kill: ({ node }) => killEtcdUnder(node.folder),
    async freeze({ node }, trial) {
        trial.impaired = node;
        const { pid } = node;
        if (pid) signalIfAlive(pid, "SIGSTOP");
        return () => pid && signalIfAlive(pid, "SIGCONT");
    },
    async wipe({ node, isNeeded }, trial) {
        trial.hasLostMajority = isNeeded;
        await killEtcdUnder(node.folder);
        rmSync(join(node.folder, "data"), { recursive: true, force: true });
        trial.hasLostOnlyCopy = isNeeded && holdersOf(trial.operator).length === 0;
    },
};

const onNodes = Object.entries(HARMS).flatMap(([verb, harm]) =>
    ROLES.map((role): [string, Fault] => [`${verb} the ${role}`, onNode(harm, role)]),
);

const rerunWith = (flag: string): Fault => ({
    needsPulumi: true,
    strike: killRun,
    afterwards(trial) {
        const resources = (trial.operator as PulumiOperator).stack
            .resources()
            .filter(({ type }) => /:(NodeName|LocalNode|Member|Membership)$/.test(type));
        const { urn } = trial.random.pick(resources);
        trial.note(`${flag} ${urn.split("$").at(-1)}`);
        // Only `up` has `--replace`.
        if (flag === "--replace") trial.program ??= trial.change.from;
        return trial.attempt([flag, urn, ...(trial.program ? [] : ["--target-dependents"])]);
    },
});

export const FAULTS: Record<string, Fault> = {
    "kill -9 of the CLI": { strike: killRun },
    "kill -9 of the provider": { needsPulumi: true, strike: killProvider },
    "Ctrl-C": {
        async strike({ operator, run, random }) {
            await operator.interrupt(run);
            if (random.chance(0.5)) run.child.kill("SIGINT");
        },
    },
    ...Object.fromEntries(onNodes),
    "a partition between members": onNode(async ({ node }, trial) => {
        trial.impaired = node;
        const { port } = node;
        const itsOwnCalls = `meta skgid ${port} tcp sport != { ${port}, ${port + 2} } tcp dport != ${port}`;
        return drop(node, `tcp dport ${port + 1}`, itsOwnCalls);
    }),
    "a partition between Pulumi and a member": onNode(async ({ node }) => {
        // It still serves, so it counts towards a quorum.
        return drop(node, `meta skgid ${PROVIDER_GROUP} tcp dport { ${node.port}, ${node.port + 2} }`);
    }),
    "a dropped call or reply": { strike: async () => "4 DEADLINE_EXCEEDED: the campaign has dropped it" },
    "a full disk": { strike: ({ operator }) => fillDisk(operator.nodesFolder) },
    "a second run at the same time": {
        strike: async (trial) => void (trial.rival = await trial.operator.startRival(trial.program)),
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
