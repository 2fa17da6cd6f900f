// etcd checks a certificate only at the handshake, and a user's rights only as a watch begins. So a deleted credential
// keeps what it has open until the member restarts.
import { amend, startAsItIs, stop } from "../../actions";
import { BOOKKEEPING, RESTART, type Table } from "../../entries";
import { enforcing } from "../../facts/revocations";
import { followersFirst, handOverIfQuorumStays, pauseNotice, restartsAsItIs } from "../../facts/stopping";
import { isTampered, type Node, type Rule, type View } from "../../view";
import { hasStandingTicket } from "../../facts/guard";

/** Our own voters that may still hold a connection of a deleted credential. */
export function withOpenConnections({ voters, revoked }: View): Node[] {
    const { closed = 0 } = enforcing(revoked);
    return voters.filter(({ ticket, adopted }) => !adopted && (ticket?.closed ?? 0) < closed);
}

/** Every member has the list before any restarts, so that a client which is cut off cannot move to another. */
export const spreadRevocations: Rule = ({ voters, revoked }) => {
    const behind = voters.filter(({ ticket }) => ticket && (ticket.revoked?.length ?? 0) < revoked.length);
    const voter = behind.find(({ inMaintenance }) => !inMaintenance) ?? behind[0];
    return voter && { kind: "revoke", node: voter.id };
};

export const closeConnections: Rule = (view) => {
    const [voter] = followersFirst(withOpenConnections(view).filter((node) => node.ticket && restartsAsItIs(node)));
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfQuorumStays(view, voter) ?? { kind: "reopen", node: voter.id };
};

/** A run that only revokes does not know the user's arguments, so it starts members on the tickets that they have, unless edited. */
export const resumeService: Rule = ({ nodes, voters, quorum, history }) => {
    const startable = (quorum ? voters : nodes).filter((node) => !isTampered(node) && !node.inMaintenance);
    const down = startable.filter((node) => hasStandingTicket(node) && !node.ready && !node.lostData && !node.failure);
    const stopped = down.find(({ running }) => !running);
    if (stopped) return { kind: "start", node: stopped.id, refresh: false };
    if (quorum) return down[0] && { kind: "wait", for: "service", node: down[0].id };
    return history.overdue ? { kind: "blocked", code: "open-connections" } : { kind: "wait", for: "quorum" };
};

export const reportOpenConnections: Rule = (view) =>
    withOpenConnections(view).length > 0 ? { kind: "blocked", code: "open-connections" } : undefined;

declare module "../../decisions" {
    interface Steps {
        revoke: OnNode;
        reopen: OnNode;
    }
}

export const table: Table<"revoke" | "reopen"> = {
    steps: {
        revoke: {
            traits: BOOKKEEPING,
            words: ({ node }) => `tell ${node.name} which credentials are deleted`,
            actions: ({ node, view }) => amend(node, { revoked: view.revoked }),
        },
        reopen: {
            traits: RESTART,
            words: ({ node, view }) =>
                `restart ${node.name}, to close the connections of deleted credentials${pauseNotice(view, node)}`,
            // If the ticket cannot be written, the member must still come back. The next run then restarts it again.
            actions: ({ node, view }) => [
                stop(node),
                ...amend(node, enforcing(view.revoked), { optional: true }),
                startAsItIs(node, view),
            ],
        },
    },
    effects: {},
};
