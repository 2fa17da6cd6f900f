// A restart that an operator asks for, of one member or of all.

import { startAsItIs, stop } from "../../actions";
import { RESTART, type Table } from "../../entries";
import { ledMembers } from "../../facts/quorum-evidence";
import { pauseNotice } from "../../facts/stopping";
import type { Node, Rule, View } from "../../view";
import { beforeStopping, enterService, isFitToRestart, rememberTurn, targetsOf, type Turn } from "./turns";

const hasRestarted = ({ done }: Node): boolean => done?.includes("bounce") ?? false;

const waiting = (view: View): Node[] =>
    view.history.isWindingDown ? [] : targetsOf(view).filter((node) => !hasRestarted(node));

export const listRestarted: Rule = (view) => view.readyVoters.filter(hasRestarted).map(enterService).find(Boolean);

/** Hung members may be why there is no quorum. A running one is restarted only after an election has had its time. */
export const restartWithoutQuorum: Rule = (view) => {
    const fit = waiting(view).filter(isFitToRestart);
    if (view.quorum || fit.length === 0) return undefined;
    const stopped = fit.find(({ running }) => !running);
    if (stopped) return { kind: "bounce", node: stopped.id, wasServing: false };
    if (!view.history.overdue) return { kind: "wait", for: "election" };
    const node = fit.find(({ version }) => !version) ?? fit[0];
    return node && ledMembers(view).length === 0 ? { kind: "bounce", node: node.id, wasServing: false } : undefined;
};

export const restartNext: Rule = (view) => {
    const [node] = waiting(view);
    return node && (beforeStopping(view, node) ?? { kind: "bounce", node: node.id, wasServing: node.ready });
};

declare module "../../decisions" {
    interface Steps {
        bounce: Turn;
    }
}

export const table: Table<"bounce"> = {
    steps: {
        bounce: {
            traits: { ...RESTART, blamesNode: true },
            words: ({ node, view }) =>
                node.running
                    ? `restart ${node.name}${node.ready ? pauseNotice(view, node) : ""}`
                    : `start ${node.name}`,
            actions: ({ node, view }) => [stop(node), startAsItIs(node, view)],
            remember: rememberTurn,
        },
    },
    effects: {},
};
