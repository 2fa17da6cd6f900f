// Founding the cluster exactly once, and bringing back its quorum.
import { amend, startEmpty } from "../../actions";
import type { Decision } from "../../decisions";
import { BOOKKEEPING, NO_EFFECT, QUICK_CHANGE, START, type Table } from "../../entries";
import { isNeededUnseen, ledMembers } from "../../facts/quorum-evidence";
import { withFreshChance } from "../../history";
import type { Node, Rule, View } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";

const holdsData = (node: Node): boolean => node.hasData === true && !node.lostData;

/** Whether the node has data of a cluster that had users. An interrupted destroy leaves such nodes. */
export const holdsUsersData = ({ hasData, ticket }: Node): boolean => hasData === true && ticket?.handedOver === true;

export const refuseOtherCluster: Rule = ({ nodes, established }) => {
    const node = nodes.find(({ inspection, wanted }) => inspection === "foreign" && wanted);
    return node && { kind: "blocked", code: established ? "other-cluster" : "unknown-cluster", node: node.id };
};

/** Someone meant that data to be there, and clients may use it. So only a restore, or the node's replacement, moves it aside. */
export const refuseRestoredByHand: Rule = ({ nodes }) => {
    const node = nodes.find(({ otherClusterId, wanted, renamed }) => otherClusterId && wanted && !renamed);
    return node && { kind: "blocked", code: "restored-by-hand", node: node.id };
};

/** An unsealed ticket lets an empty node found a cluster or take an old member's place, so it lasts for one start. */
export const sealTickets: Rule = ({ nodes }) => {
    const node = nodes.find(
        ({ ticket, hasData, running }) => ticket && ticket.kind !== "sealed" && (hasData || !running),
    );
    return node && { kind: "seal", node: node.id };
};

export const found: Rule = ({ nodes, quorum, established, lineage }) => {
    if (quorum || established || lineage.length > 0) return undefined;
    if (nodes.some((node) => node.unreachable ?? holdsData(node))) return undefined;
    if (nodes.some(holdsUsersData)) return { kind: "blocked", code: "ended-data" };
    const stray = nodes.find((node) => node.running && (!node.wanted || node.ticket?.kind !== "founding"));
    if (stray) return { kind: "retire", node: stray.id };

    const failed = nodes.find((node) => node.failure);
    if (failed) return { kind: "blocked", code: "failed-join", node: failed.id };
    const [first] = nodes;
    return first && !nodes.some((node) => node.running) ? { kind: "found", node: first.id } : undefined;
};

/** Without a quorum the member list cannot be trusted, so whatever has data may be needed. */
export const regainQuorum: Rule = (view) => {
    const { nodes, quorum, history, desired, established } = view;
    if (quorum) return undefined;
    const stopped = nodes.find(
        (node) =>
            holdsData(node) && !node.running && !node.failure && !node.inMaintenance && (node.ticket ?? established),
    );
    if (stopped) {
        // Try the node's old ticket first: a change that reached all members at once would have passed no gate.
        const hasProgram = stopped.wanted || stopped.ticket?.version === desired.version;

        const refresh = !stopped.ticket || (hasProgram && mayRefresh(view, stopped) && stopped.starts !== undefined);
        return { kind: "start", node: stopped.id, refresh };
    }
    const hopeful = nodes.filter((node) => (node.running && !node.failure) || node.unreachable);
    if (hopeful.length > 0 && !history.overdue) {
        return { kind: "wait", for: hopeful.some((node) => node.starts) ? "quorum" : "election" };
    }
    // A bad setting can leave etcd running but mute. A member that answers is left alone, as a restart would silence it.
    const mute = nodes.find((node) => node.wanted && node.running && holdsData(node) && node.stale && !node.version);
    const isRefused = nodes.some(({ fault }) => fault?.kind === "login");
    if (mute?.ticket?.version === desired.version && !isRefused && !isNeededUnseen(view, mute))
        return { kind: "restart", node: mute.id };
    if (ledMembers(view).length > 0) return { kind: "blocked", code: "shut-out" };
    const restored = nodes.find((node) => node.otherClusterId);
    if (restored) return { kind: "blocked", code: "restored-by-hand", node: restored.id };

    const stray = nodes.find((node) => holdsData(node) && !node.ticket && !node.running && !established);
    if (stray) return { kind: "blocked", code: "unknown-data", node: stray.id };
    const founder = failedFounder(view);
    if (founder) return giveUpOn(founder);
    const dataSeen = nodes.some((node) => node.running || holdsData(node));
    const unseen = nodes.find((node) => node.unreachable);
    if (unseen && !dataSeen && !established) return { kind: "blocked", code: "unseen", node: unseen.id };
    if (nodes.some(({ wanted, inspection }) => wanted && inspection === "refused"))
        return { kind: "blocked", code: "nodes-refuse" };
    return { kind: "blocked", code: dataSeen || unseen ? "no-quorum" : "all-data-lost" };
};

/** etcd can end between creating its log and writing its first member there. It then never elects itself on that data. */
function runsOnEmptyLog({ running, hasLeader, appliedIndex }: Node): boolean {
    return running === true && hasLeader === false && appliedIndex === undefined;
}

function failedFounder({ nodes, established, lineage }: View): Node | undefined {
    const [founder, ...others] = nodes.filter((node) => node.unreachable ?? holdsData(node));
    if (established || lineage.length > 0 || others.length > 0 || !founder?.ticket) return undefined;
    const isMute = runsOnEmptyLog(founder) && !founder.done?.includes("withdraw-founder");
    return founder.failure || isMute ? founder : undefined;
}

/** Only the user may give up a founder that can have led, by replacing it. */
function giveUpOn(founder: Node): Decision {
    const { id, appliedIndex, wanted, renamed, failure } = founder;
    const isReplaced = !wanted || renamed === true;
    // Entry 1 adds the founder, and entry 2 is its election.
    const mayHaveLed = appliedIndex === undefined ? !runsOnEmptyLog(founder) : appliedIndex > 1;
    return mayHaveLed && !isReplaced
        ? { kind: "blocked", code: "failed-join", node: id }
        : { kind: "withdraw-founder", node: id, beginsAgain: isReplaced || !failure };
}

declare module "../../decisions" {
    interface Steps {
        found: OnNode;
        "withdraw-founder": OnNode & { beginsAgain: boolean };
        seal: OnNode;
    }
    interface Actions {
        /** Has the driver check that nothing on the node would break its start. */
        preflight: OnNode;
    }
}

export const table: Table<"found" | "withdraw-founder" | "seal", "preflight"> = {
    steps: {
        found: {
            traits: START,
            words: ({ node }) => `start the cluster on ${node.name}`,
            actions: ({ node, view }) => [
                { do: "park", node: node.id },
                { do: "preflight", node: node.id },
                ...startEmpty(
                    "founding",
                    node,
                    view,
                    view.nodes.filter((other) => other.wanted && other !== node),
                ),
            ],
        },
        "withdraw-founder": {
            traits: QUICK_CHANGE,
            words: ({ node }) => `set aside the data of ${node.name}, on which the cluster has failed to start`,
            actions: ({ node }) => [{ do: "park", node: node.id }],
            // What went wrong was the old data's doing, so it must not count against the next start.
            remember: (history, { node, beginsAgain }, succeeded) =>
                beginsAgain && succeeded ? { ...withFreshChance(history, node), overdue: false } : history,
        },
        seal: {
            traits: BOOKKEEPING,
            words: ({ node }) => `seal the ticket of ${node.name}`,
            actions: ({ node }) => amend(node, { kind: "sealed" }),
        },
    },
    effects: { preflight: NO_EFFECT },
};
