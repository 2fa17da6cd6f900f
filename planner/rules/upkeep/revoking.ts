// etcd checks a certificate only at the handshake, and a user's rights only as a watch begins. So a deleted credential
// keeps what it has open until the member restarts.
import { enforcing } from "../../facts/revocations";
import { followersFirst, handOverIfSpared, type Node, type Rule, type View } from "../../view";

/** Our own voters that may still hold a connection of a deleted credential. */
export function withOpenConnections({ voters, revoked }: View): Node[] {
    const { closed = 0 } = enforcing(revoked);
    return voters.filter(({ ticket, adopted }) => !adopted && (ticket?.closed ?? 0) < closed);
}

/** Every member has the list before any restarts, so that a client which is cut off cannot move to another. */
export const spreadRevocations: Rule = ({ voters, revoked }) => {
    const voter = voters.find(({ ticket }) => ticket && (ticket.revoked?.length ?? 0) < revoked.length);
    return voter && { kind: "revoke", node: voter.id };
};

export const closeConnections: Rule = (view) => {
    // A restart would be the end of one that runs on deleted files, and would bring an untried template to an outdated one.
    const [voter] = followersFirst(
        withOpenConnections(view).filter(({ ticket, lostData, outdated }) => ticket && !lostData && !outdated),
    );
    if (!voter || view.readyVoters.length < view.voterCount) return undefined;
    return handOverIfSpared(view, voter) ?? { kind: "reopen", node: voter.id };
};

/** A run that only revokes does not know what the program asks for, so it starts members as they were. */
export const resumeService: Rule = ({ nodes, voters, observed }) => {
    const down = (observed.quorum ? voters : nodes).filter(
        ({ ticket, ready, lostData, failure }) =>
            ticket && !ticket.released && !ticket.yieldsTo && !ready && !lostData && !failure,
    );
    const stopped = down.find(({ running }) => !running);
    if (stopped) return { kind: "start", node: stopped.id, refresh: false };
    if (observed.quorum) return down[0] && { kind: "wait", for: "service", node: down[0].id };
    return observed.overdue ? { kind: "blocked", by: "open-connections" } : { kind: "wait", for: "quorum" };
};

export const reportOpenConnections: Rule = (view) =>
    withOpenConnections(view).length > 0 ? { kind: "blocked", by: "open-connections" } : undefined;
