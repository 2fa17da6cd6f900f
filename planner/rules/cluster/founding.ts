// Founding the cluster exactly once, and what to do if its first member fails.
import { startEmpty } from "../../actions";
import { NO_EFFECT, QUICK_CHANGE, START, type Table } from "../../entries";
import { withFreshStart } from "../../history";
import { holdsData, type Node, type Rule, type View } from "../../view";

/** Whether the node has data of a cluster that had users. An interrupted destroy leaves such nodes. */
export const holdsUsersData = ({ hasData, ticket }: Node): boolean => hasData === true && ticket?.handedOver === true;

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

/** Only the user may give up a founder that can have led, by replacing it. */
export const giveUpOnFounder: Rule = (view) => {
    const founder = failedFounder(view);
    if (!founder) return undefined;
    const { id, appliedIndex, wanted, renamed, failure } = founder;
    const isReplaced = !wanted || renamed === true;
    // Entry 1 adds the founder, and entry 2 is its election.
    const mayHaveLed = appliedIndex === undefined ? !runsOnEmptyLog(founder) : appliedIndex > 1;
    return mayHaveLed && !isReplaced
        ? { kind: "blocked", code: "failed-join", node: id }
        : { kind: "withdraw-founder", node: id, beginsAgain: isReplaced || !failure };
};

function failedFounder({ nodes, established, lineage }: View): Node | undefined {
    const [founder, ...others] = nodes.filter((node) => node.unreachable ?? holdsData(node));
    if (established || lineage.length > 0 || others.length > 0 || !founder?.ticket) return undefined;
    const isStuck = runsOnEmptyLog(founder) && !founder.done?.includes("withdraw-founder");
    return founder.failure || isStuck ? founder : undefined;
}

/** etcd can end between creating its log and writing its first member there. It then never elects itself on that data. */
function runsOnEmptyLog({ running, hasLeader, appliedIndex }: Node): boolean {
    return running === true && hasLeader === false && appliedIndex === undefined;
}

declare module "../../decisions" {
    interface Steps {
        found: OnNode;
        "withdraw-founder": OnNode & { beginsAgain: boolean };
    }
    interface Actions {
        /** Has the driver check that nothing on the node would break its start. */
        preflight: OnNode;
    }
}

export const table: Table<"found" | "withdraw-founder", "preflight"> = {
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
                beginsAgain && succeeded ? withFreshStart(history, node) : history,
        },
    },
    effects: { preflight: NO_EFFECT },
};
