// Making sure that the wanted voters run and serve.
import { BOOKKEEPING, oneAction, type Table } from "../../entries";
import { isCorruption } from "../../facts/alarms";
import { canRemove } from "../../facts/stopping";
import { runsWrongProgram, type Node, type QuorumRule, type View } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";
import { withOpenConnections } from "../upkeep/revoking";
import { isHung } from "./repairs";

/** Voters that are down and may yet return. An unwanted one counts until enough others serve to remove it. */
function expectedBack(view: View): Node[] {
    const down = view.voters.filter((node) => !node.ready && !node.lostData && !node.failure && !node.inMaintenance);
    return down.filter((node) => (node.wanted && !node.renamed) || node.onTrial || !canRemove(view, node));
}

export const startVoters: QuorumRule = (view) => {
    const voter = expectedBack(view).find((node) => node.hasData && !node.running);
    return voter && { kind: "start", node: voter.id, refresh: voter.wanted && mayRefresh(view, voter) };
};

/** The gate after a start, a restart and a promotion. */
export const awaitVoters: QuorumRule = (view) => {
    const [voter] = expectedBack(view);
    return voter && { kind: "wait", for: isHung(view, voter) ? "answer" : "service", node: voter.id };
};

/** No member leaves or restarts, and no run ends, until clients of the stable endpoint can reach those that stay. */
export const awaitEndpoint: QuorumRule = ({ readyVoters, quorum }) => {
    const staying = readyVoters.filter(({ wanted, stale, inMaintenance }) => wanted && !stale && !inMaintenance);
    // All are listed before any is awaited, since an endpoint can take minutes over each.
    const unlisted = staying.find((node) => node.listed === false);
    if (unlisted) return { kind: "list", node: unlisted.id };
    const voter = staying.find((node) => node.inService === false && !node.lostData);
    // `/readyz` fails on every member under CORRUPT, and on none under NOSPACE.
    if (!voter || quorum.alarms.some(isCorruption)) return undefined;
    return { kind: "wait", for: "endpoint", node: voter.id };
};

export const refuseWrongProgram: QuorumRule = ({ voters }) => {
    const voter = voters.find((node) => node.wanted && !node.stale && runsWrongProgram(node));
    return voter && { kind: "blocked", code: "wrong-program", node: voter.id };
};

export function voterDown({ voters }: View): Node | undefined {
    return voters.find((voter) => voter.wanted && !voter.ready);
}

/** The rules that restart or rebuild a voter do not apply while another is down. */
function hasRestartsLeft(view: View): boolean {
    const isBehind = (node: Node): boolean =>
        node.stale || node.lostData || (node.renamed ?? false) || (node.misplaced ?? false);
    const due = [...view.voters.filter(isBehind), ...withOpenConnections(view)];
    return due.some(({ unreachable }) => !unreachable);
}

/** Reached when no earlier rule could act. Says why, unless the membership is what was asked for. */
export const reportUnfinished: QuorumRule = (view) => {
    const down = view.voters.find(({ wanted, ready, inMaintenance }) => wanted && !ready && !inMaintenance);
    if (down) return { kind: "blocked", code: "voter-down", node: down.id };
    const isAsAsked = view.nodes.every((node) => (node.wanted ? node.member?.isLearner === false : !node.member));
    const spared = view.voters.find(({ inMaintenance }) => inMaintenance);
    if (spared && (!isAsAsked || hasRestartsLeft(view)))
        return { kind: "blocked", code: "in-maintenance", node: spared.id };
    if (isAsAsked) return undefined;
    return { kind: "blocked", code: view.alarmed ? "alarm" : "unsafe" };
};

declare module "../../decisions" {
    interface Steps {
        list: OnNode;
        unlist: OnNode;
    }
    interface Actions {
        list: OnNode;
        unlist: OnNode;
    }
}

export const table: Table<"list" | "unlist", "list" | "unlist"> = {
    steps: {
        list: oneAction("list", BOOKKEEPING, (name) => `put ${name} behind the endpoint`),
        unlist: oneAction("unlist", BOOKKEEPING, (name) => `take ${name} out of the endpoint`),
    },
    effects: {
        list: (model, { node }) => void (model.node(node).listed = true),
        unlist: (model, { node }) => void (model.node(node).listed = false),
    },
};
