// The steps that the rules of refounding.ts choose.
import type { Revocation } from "../../../spec/status";
import { amend, newTicket, startAnew, stop, type AmendOptions } from "../../actions";
import type { Action } from "../../decisions";
import { BOOKKEEPING, QUICK_CHANGE, START, type Table } from "../../entries";
import { ledMembers } from "../../facts/quorum-evidence";
import { majority, type Node, type View } from "../../view";
import { hasLiveTicket } from "../../facts/guard";

/** A forecast's placeholder for a stopped survivor's raft index, which is known only once the run has started it. */
export const INDEX_TO_COME = -1;

function refound(seed: Node, source: string | undefined, view: View): Action[] {
    const key = (source === undefined ? view.desired.restore?.key : view.desired.recover) ?? "";
    const old = view.nodes.filter((node) => !node.adopted && (node.running || hasLiveTicket(node)));
    // A later run would start any member without `yieldsTo`, so those must be too few for a quorum, or be in `replace`.
    const optionsFor = ({ wanted, renamed, lostData }: Node): AmendOptions => ({
        optional: true,
        unmarkedAtMost: wanted && !renamed && !lostData ? majority(old.length) - 1 : undefined,
    });
    const marks = old.flatMap((node) => amend(node, { yieldsTo: { seed: seed.id, source } }, optionsFor(node)));
    const stopAll = [...marks, ...old.map(stop)];
    const plant: Action = { do: "plant", node: seed.id, source, key, revoked: view.revoked, isInUse: view.established };
    const [serving] = view.desired.backup ? view.readyVoters : [];
    const backUp: Action[] = serving ? [{ do: "back-up", node: serving.id, occasion: "restore" }] : [];
    const ticket = { ...newTicket("seeded", seed, view), memberId: undefined, lineage: [...view.lineage, key] };
    // A snapshot is checked and copied before any member stops. A survivor's file can be read only after it has stopped.
    return [
        ...(source === undefined ? [plant, ...backUp, ...stopAll] : [...stopAll, plant]),
        { do: "issue", node: seed.id, ticket },
    ];
}

function describeRefounding(seed: string, sourceId: string | undefined, view: View): string {
    const { nodes, quorum, desired, established } = view;
    const source = nodes.find(({ id }) => id === sourceId);
    if (source) {
        const isRanked = nodes.every(({ appliedIndex }) => appliedIndex !== INDEX_TO_COME);
        const at = source.appliedIndex === undefined ? "" : ` at raft index ${source.appliedIndex}`;
        const from = isRanked
            ? `from ${source.name}${at}${seed === source.name ? "" : `, on ${seed}`}`
            : "from the survivor that proves furthest ahead";
        return `if no quorum returns, recover ${from}${desired.backup ? ", saving its data first" : ""}: WRITES THAT NEVER REACHED IT ARE LOST`;
    }
    const saving = desired.backup && quorum ? ", save the present data" : "";
    const { from = "", to } = desired.restore ?? {};
    const loss = established
        ? `${saving}, and stop every member: EVERY WRITE SINCE THAT ${to ? "MOMENT" : "SNAPSHOT"} IS LOST`
        : "";
    return `restore ${to ? `${to},` : from} on ${seed}${loss}`;
}

declare module "../../decisions" {
    interface Steps {
        /** Copies the survivor `source` or a snapshot to the seed, stops the old members, and writes the seed's ticket. */
        refound: OnNode & { source?: string };
        activate: OnNode;
        fence: OnNode;
        unmark: OnNode;
        "spend-recovery": object;
    }
    interface Actions {
        /** Puts the new data beside the node's own. With `source`, that survivor's file is backed up first. */
        plant: OnNode & { source?: string; key: string; revoked: Revocation[]; isInUse: boolean };
        activate: OnNode;
    }
}

export const table: Table<"refound" | "activate" | "fence" | "unmark" | "spend-recovery", "plant" | "activate"> = {
    steps: {
        refound: {
            traits: { ...QUICK_CHANGE, pauses: "cluster" },
            words: ({ node, source, view }) => describeRefounding(node.name, source, view),
            actions: ({ node, source, view }) => refound(node, source, view),
            // The nodes' history was about the old cluster.
            remember: (history, _step, succeeded) => (succeeded ? { ...history, nodes: {}, overdue: false } : history),
        },
        activate: {
            traits: { ...START, blamesNode: false },
            words: ({ node }) => `start the new cluster on ${node.name}`,
            actions: ({ node, view }) => [
                stop(node),
                { do: "activate", node: node.id },
                ...startAnew("sealed", node, view, { previous: undefined }),
            ],
            // Restored data is in a snapshot already, and a recovery has just taken one.
            remember: (history, _step, succeeded) => (succeeded ? { ...history, backedUp: true } : history),
        },
        fence: {
            traits: QUICK_CHANGE,
            words: ({ node }) =>
                `reset ${node.name}, a member of the old cluster${node.hasData ? ", and set its data aside" : ""}`,
            actions: ({ node }) => [{ do: "park", node: node.id }],
        },
        unmark: {
            traits: BOOKKEEPING,
            words: ({ node }) => `call off the new cluster that ${node.name} was stopped for`,
            actions: ({ node }) => amend(node, { yieldsTo: undefined }),
        },
        "spend-recovery": {
            traits: QUICK_CHANGE,
            words: () => "use up `recover`, since there is a quorum",
            actions({ view }) {
                const spent = [...view.spent, view.desired.recover ?? ""];
                const members = view.quorum ? view.voters : ledMembers(view);
                return members.flatMap((member) => amend(member, { spent }, { optional: true }));
            },
        },
    },
    effects: {
        plant: (model, { node }) => void (model.node(node).isPlanted = true),
        activate(model, action) {
            const node = model.node(action.node);
            if (node.isPlanted) {
                node.data = model.beginCluster(node);
                node.misplaced = undefined;
            }
            node.isPlanted = false;
        },
    },
};
