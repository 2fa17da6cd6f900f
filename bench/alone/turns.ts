// Usage: tsx bench/alone/turns.ts local | kubernetes | vms     Prints, as JSON, the seconds that each joining member's turn took.
import { Machine, makeKey, userDataFor } from "../../tools/vms/machines";
import { BenchStack, type Status } from "../support/stack";
import { makeVolumes } from "../support/volumes";
import { inWorkspace } from "../support/workspace";

const SIZE = 5;

/** From a member's add until it has caught up, and from its promotion until it serves. */
function turnsIn(statuses: Status[]): number[] {
    const turns = new Map<string, number>();
    for (const [index, { text, at }] of statuses.entries()) {
        const [, member] = /: (?:add|start|promote|wait for) (main-n?[1-9]-\w+)/.exec(text) ?? [];
        const end = statuses[index + 1]?.at ?? at;
        if (member) turns.set(member, (turns.get(member) ?? 0) + (end - at) / 1000);
    }
    if (turns.size !== SIZE - 1) throw new Error(`The status lines show ${turns.size} turns.`);
    return [...turns.values()];
}

export interface Turns {
    seconds: number[];
    preparedAtOnce: number;
    /** The most SSH logins that a joining machine saw. */
    logins: number;
}

void inWorkspace(async (folder) => {
    const stack = await BenchStack.create(folder);
    const platform = process.argv[2];
    let declare = (size: number): BenchStack => stack.cluster(size);
    let machines: Machine[] = [];
    if (platform === "kubernetes") {
        makeVolumes(SIZE);
        declare = (size) => stack.pods(size);
    } else if (platform === "vms") {
        const { privateKey, publicKey } = makeKey(folder);
        machines = await Promise.all(Array.from({ length: SIZE }, () => Machine.boot(userDataFor(publicKey)).ready()));
        declare = (size) =>
            stack.machines(
                machines.slice(0, size).map(({ address }) => address),
                privateKey,
            );
    }
    await declare(1).up();
    const { statuses, preparedAtOnce } = await declare(SIZE).up();
    const logins = await Promise.all(machines.slice(1).map((machine) => machine.logins()));
    await Promise.all(machines.map((machine) => machine.powerOff()));
    console.log(
        JSON.stringify({ seconds: turnsIn(statuses), preparedAtOnce, logins: Math.max(0, ...logins) } satisfies Turns),
    );
});
