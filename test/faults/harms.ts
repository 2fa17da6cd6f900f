// What can happen to a node on any platform.
import { processes, signalIfAlive } from "../support/system/processes";
import { holdersOf, type Node } from "./bed/nodes";
import type { Fault, Role, Trial } from "./trial";

/** `isNeeded` if its data is a majority's. May return how to lift the harm. */
export type Harm<Victim extends Node = Node> = (
    victim: { node: Victim; isNeeded: boolean },
    trial: Trial,
) => Promise<(() => unknown) | void>;

const ROLES: Role[] = ["joiner", "follower", "leader"];

/** Whether a node has what the harm acts on. */
type Fits<Victim> = (node: Victim) => unknown;

/** With no role, the seed picks one. */
export const onNode = <Victim extends Node>(harm: Harm<Victim>, fits?: Fits<Victim>, role?: Role): Fault => ({
    async strike(trial, moment) {
        const victim = await trial.victim(role ?? trial.random.pick(ROLES), moment, fits as Fits<Node>);
        return victim && harm({ ...victim, node: victim.node as Victim }, trial);
    },
});

export const onEachRole = <Victim extends Node>(verb: string, harm: Harm<Victim>, fits?: Fits<Victim>) =>
    Object.fromEntries(ROLES.map((role) => [`${verb} the ${role}`, onNode(harm, fits, role)]));

export const kill: Harm = ({ node }) => node.kill();

export const freeze: Harm = async ({ node }, trial) => {
    const { pid } = node;
    // A restart ends it.
    const recover = trial.harmed.impair(node, () => processes().some((other) => other.pid === pid));
    if (pid) signalIfAlive(pid, "SIGSTOP");
    return () => (recover(), pid && signalIfAlive(pid, "SIGCONT"));
};

export const losingData =
    <Victim extends Node>(lose: (node: Victim) => Promise<void>): Harm<Victim> =>
    async ({ node, isNeeded }, trial) => {
        trial.harmed.lost.add(node.id);
        trial.harmed.hasLostFounder ||= isNeeded;
        // A create may begin again once no intact copy of its data is left, and a platform may start it at once.
        const { lost, removed } = trial.harmed;
        const isLastCopy = isNeeded && holdersOf(trial.bed).every(({ id }) => lost.has(id) || removed.has(id));
        if (trial.operation === "create" && isLastCopy) await trial.giveUpData();
        await lose(node);
    };

export const wipe = losingData((node) => node.wipe());

/** For pods and machines, where a start returns before the process or its data exists. */
export const ON_ANY_MEMBER = {
    "kill a member": onNode(kill, ({ pid }) => pid),
    "freeze a member": onNode(freeze, ({ pid }) => pid),
    "wipe a member": onNode(wipe, ({ isMember }) => isMember),
};
