// Keeping to the one cluster that the nodes hold, and bringing back its quorum.
import { amend } from "../../actions";
import { BOOKKEEPING, type Table } from "../../entries";
import { isNeededUnseen, ledMembers } from "../../facts/quorum-evidence";
import { holdsData, type Rule } from "../../view";
import { mayRefresh } from "../upkeep/downgrade";
import { giveUpOnFounder } from "./founding";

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
    const aboutFounder = giveUpOnFounder(view);
    if (aboutFounder) return aboutFounder;
    const dataSeen = nodes.some((node) => node.running || holdsData(node));
    const unseen = nodes.find((node) => node.unreachable);
    if (unseen && !dataSeen && !established) return { kind: "blocked", code: "unseen", node: unseen.id };
    if (nodes.some(({ wanted, inspection }) => wanted && inspection === "refused"))
        return { kind: "blocked", code: "nodes-refuse" };
    return { kind: "blocked", code: dataSeen || unseen ? "no-quorum" : "all-data-lost" };
};

declare module "../../decisions" {
    interface Steps {
        seal: OnNode;
    }
}

export const table: Table<"seal"> = {
    steps: {
        seal: {
            traits: BOOKKEEPING,
            words: ({ node }) => `seal the ticket of ${node.name}`,
            actions: ({ node }) => amend(node, { kind: "sealed" }),
        },
    },
    effects: {},
};
