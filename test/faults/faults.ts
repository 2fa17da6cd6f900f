import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { killEtcdUnder, signalIfAlive, until } from "../support/scratch";
import { PROVIDER_GROUP } from "./groups.cjs";
import type { Node } from "./nodes";
import type { Moment, Trial } from "./trial";

export interface Fault {
    /** More flags for the run that meets it. */
    flags?: string[];
    /** While the provider is held. Returns how to lift it, or an error for the action to end with. */
    strike(trial: Trial, moment: Moment): Promise<(() => unknown) | string | void>;
    /** Between that run and the one that must converge. */
    afterwards?(trial: Trial): Promise<unknown> | void;
}

function killRun({ run }: Trial) {
    run.child.kill("SIGKILL");
    return Promise.resolve();
}

function drop(node: Node, ...matches: string[]) {
    const table = `inet cut${node.port}`;
    const rules = matches.map((match) => `${match} drop;`).join(" ");
    execFileSync("nft", ["-f", "-"], {
        input: `table ${table} { chain out { type filter hook output priority 0; ${rules} }; }\n`,
    });
    return () => execFileSync("nft", [`delete table ${table}`]);
}

const HARMS: Record<string, (node: Node, trial: Trial) => Promise<(() => unknown) | void>> = {
    kill: (node) => killEtcdUnder(node.folder),
    async freeze(node) {
        const { pid } = node;
        if (pid) signalIfAlive(pid, "SIGSTOP");
        return () => pid && signalIfAlive(pid, "SIGCONT");
    },
    async wipe(node, trial) {
        trial.hasLostData = true;
        await killEtcdUnder(node.folder);
        rmSync(join(node.folder, "data"), { recursive: true, force: true });
    },
};

const onNodes = Object.entries(HARMS).flatMap(([verb, harm]) =>
    (["joiner", "follower", "leader"] as const).map((role): [string, Fault] => [
        `${verb} the ${role}`,
        { strike: async (trial, moment) => harm(await trial.victim(role, moment), trial) },
    ]),
);

const rerunWith = (flag: string): Fault => ({
    strike: killRun,
    afterwards(trial) {
        const resources = trial.stack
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
    "kill -9 of the provider": { strike: async (_trial, { pid }) => signalIfAlive(pid, "SIGKILL") },
    "Ctrl-C": {
        async strike({ run, random }) {
            run.child.kill("SIGINT");
            await until("Pulumi has seen it", () => run.printed.output.includes("^C received"));
            if (random.chance(0.5)) run.child.kill("SIGINT");
        },
    },
    ...Object.fromEntries(onNodes),
    "a partition between members": {
        async strike(trial, moment) {
            const node = await trial.victim(trial.random.pick(["joiner", "follower", "leader"] as const), moment);
            const { port } = node;
            return drop(
                node,
                `tcp dport ${port + 1}`,
                `meta skgid ${port} tcp sport != { ${port}, ${port + 2} } tcp dport != ${port}`,
            );
        },
    },
    "a partition between Pulumi and a member": {
        async strike(trial, moment) {
            const node = await trial.victim(trial.random.pick(["joiner", "follower", "leader"] as const), moment);
            // It still serves, so it counts towards a quorum.
            trial.impaired = undefined;
            return drop(node, `meta skgid ${PROVIDER_GROUP} tcp dport { ${node.port}, ${node.port + 2} }`);
        },
    },
    "a dropped call or reply": { strike: async () => "4 DEADLINE_EXCEEDED: the campaign has dropped it" },
    "a full disk": {
        async strike({ stack }) {
            const disk = stack.nodesFolder;
            const used = /\d+/.exec(String(execFileSync("df", ["--output=used", disk])))![0];
            // A member may write a page between the two calls.
            const resize = (size: string) => execFileSync("mount", ["-o", `remount,size=${size}`, disk]);
            resize(`${Number(used) + 16}k`);
            return () => resize("4g");
        },
    },
    "a second run at the same time": { strike: (trial) => trial.startRival() },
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
        strike: async (_trial, { pid }) => signalIfAlive(pid, "SIGKILL"),
    },
    "--target": rerunWith("--target"),
    "--replace": rerunWith("--replace"),
};
