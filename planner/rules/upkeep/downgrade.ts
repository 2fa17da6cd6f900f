// Going back a minor: etcd lowers its storage version first, members then restart in place, and none can join meanwhile.
import { minorOf } from "../../../base/versions";
import { amend } from "../../actions";
import { QUICK_CHANGE, type Table } from "../../entries";
import { minorOn } from "../../facts/minors";
import { wasDowngraded, type Node, type QuorumRule, type View } from "../../view";
import { isPastDesiredMinor } from "./versions";

export function isDowngrading(view: View): boolean {
    return view.quorum?.downgradingTo !== undefined || isPastDesiredMinor(view);
}

/** Whether the node is stale and may start on what the spec asks for. An older minor cannot open unconverted data. */
export function mayRefresh(view: View, node: Node): boolean {
    const wanted = minorOf(view.desired.version);
    const isReady = minorOn(node) <= wanted || (node.storageMinor ?? (isDowngrading(view) ? Infinity : 0)) <= wanted;
    return node.stale && isReady;
}

export const beginDowngrade: QuorumRule = (view) => {
    const { voters, readyVoters, voterCount, quorum, desired } = view;
    if (!isDowngrading(view)) return undefined;
    const minor = minorOf(desired.version);
    const leaving = readyVoters.find(
        (voter) => (!voter.wanted || voter.adopted || voter.renamed) && minorOn(voter) > minor,
    );
    if (leaving) return { kind: "rejected", code: "replace-in-downgrade", node: leaving.id };
    if (readyVoters.length < voterCount) return undefined;
    if (quorum.downgradingTo === undefined) return { kind: "begin-downgrade" };
    const voter = voters.find((node) => minorOn(node) > minor && !mayRefresh(view, node));
    return voter && { kind: "wait", for: "storage", node: voter.id };
};

/** etcd ends a finished downgrade by itself within seconds. 3.5 does not report whether it has, so we go by the tickets. */
export const endDowngrade: QuorumRule = ({ voters, quorum, desired }) => {
    const target = quorum.downgradingTo ?? voters.filter(wasDowngraded).map(minorOn)[0];
    if (target === undefined) return undefined;
    const isFinished = voters.every((voter) => minorOn(voter) <= target);
    const isTakenBack = quorum.downgradingTo !== undefined && target !== minorOf(desired.version);
    return isFinished || isTakenBack ? { kind: "end-downgrade" } : undefined;
};

declare module "../../decisions" {
    interface Steps {
        "begin-downgrade": object;
        "end-downgrade": object;
    }
    interface Actions {
        "enable-downgrade": { minor: number };
        "cancel-downgrade": object;
    }
}

export const table: Table<"begin-downgrade" | "end-downgrade", "enable-downgrade" | "cancel-downgrade"> = {
    steps: {
        "begin-downgrade": {
            traits: QUICK_CHANGE,
            words: ({ view }) => `have etcd convert its data for ${view.desired.version}`,
            actions: ({ view }) => [{ do: "enable-downgrade", minor: minorOf(view.desired.version) }],
        },
        "end-downgrade": {
            traits: QUICK_CHANGE,
            words: () => "end the downgrade",
            actions: ({ view }) => [
                { do: "cancel-downgrade" },
                ...view.voters.filter(wasDowngraded).flatMap((voter) => amend(voter, { previous: undefined })),
            ],
        },
    },
    effects: {
        "enable-downgrade": (model, { minor }) => void (model.downgradingTo = minor),
        "cancel-downgrade": (model) => void (model.downgradingTo = undefined),
    },
};
