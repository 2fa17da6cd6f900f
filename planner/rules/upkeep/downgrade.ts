// Going back a minor: etcd lowers its storage version first, members then restart in place, and none can join meanwhile.
import { minorOf, minorOn } from "../../facts/minors";
import { hasComeDown, type Node, type Rule, type View } from "../../view";
import { isPastDesiredMinor } from "./versions";

export function isDowngrading(view: View): boolean {
    return view.observed.quorum?.downgradingTo !== undefined || isPastDesiredMinor(view);
}

/** Whether its next start may be on what the program asks for. An older minor cannot open data that is not ready. */
export function mayRefresh(view: View, node: Node): boolean {
    const wanted = minorOf(view.desired.version);
    const isReady = minorOn(node) <= wanted || (node.storageMinor ?? (isDowngrading(view) ? Infinity : 0)) <= wanted;
    return node.stale && isReady;
}

export const beginDowngrade: Rule = (view) => {
    const { voters, readyVoters, voterCount, observed, desired } = view;
    if (!isDowngrading(view)) return undefined;
    const minor = minorOf(desired.version);
    const leaving = readyVoters.find((voter) => (!voter.wanted || voter.adopted) && minorOn(voter) > minor);
    if (leaving) {
        const reason =
            `Cannot replace ${leaving.name} and downgrade to ${desired.version} in one run, since no member can join ` +
            "during a downgrade. Make one of the two changes, run `pulumi up`, and then make the other.";
        return { kind: "blocked", by: "version", reason };
    }
    if (readyVoters.length < voterCount) return undefined;
    if (observed.quorum?.downgradingTo === undefined) return { kind: "begin-downgrade" };
    const voter = voters.find((node) => minorOn(node) > minor && !mayRefresh(view, node));
    return voter && { kind: "wait", for: "storage", node: voter.id };
};

/** etcd would end a finished one by itself within seconds. 3.5 does not tell whether it has, so the tickets do. */
export const endDowngrade: Rule = ({ voters, observed, desired }) => {
    const target = observed.quorum?.downgradingTo ?? voters.filter(hasComeDown).map(minorOn)[0];
    if (target === undefined) return undefined;
    const isFinished = voters.every((voter) => minorOn(voter) <= target);
    const isTakenBack = observed.quorum?.downgradingTo !== undefined && target !== minorOf(desired.version);
    return isFinished || isTakenBack ? { kind: "end-downgrade" } : undefined;
};
