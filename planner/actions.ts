// Actions on a node's process and ticket, which steps throughout rules/ share.
import type { Action, OnMember, OnNode } from "./decisions";
import type { Table } from "./entries";
import { enforcing } from "./facts/revocations";
import type { Model } from "./model";
import { SLOTS_IN_ROUND, type Desired } from "./desired";
import type { Ticket } from "./observed";
import type { Node, View } from "./view";

export interface OnTicket extends OnNode {
    ticket: Ticket;
}

export interface AmendOptions {
    /** The step goes on if the ticket cannot be written. */
    optional?: boolean;
    /** Even so, the step fails once more than this many old members could not be marked with `yieldsTo`. */
    unmarkedAtMost?: number;
}

declare module "./decisions" {
    interface Actions {
        /** Writes a new configuration, from the spec, with new certificates. */
        issue: OnTicket;
        /** Changes our note in the ticket. The configuration is kept, except that it may be sealed. */
        amend: OnTicket & AmendOptions;
        /** Has the driver put back what it installed, without disturbing etcd. */
        repair: OnNode & { version: string };
        /** Stops etcd, sets its data aside, and removes its ticket. */
        park: OnNode;
    }
}

export const table: Table<never, "issue" | "amend" | "start" | "stop" | "repair" | "park"> = {
    steps: {},
    effects: {
        issue(model, action) {
            const { certificates } = model.node(action.node);
            giveCertificates(model, action);
            if (model.signerFault !== undefined) model.node(action.node).certificates = certificates;
            model.node(action.node).damagedTrust = undefined;
        },
        amend: (model, { node, ticket }) => void (model.node(node).ticket = ticket),
        start: (model, { node, version }) => void (model.node(node).process ??= { version, health: "silent" }),
        stop(model, action) {
            const node = model.node(action.node);
            node.process = node.isLed = node.otherClusterId = undefined;
        },
        repair: (model, { node }) => void (model.node(node).drift = undefined),
        park(model, action) {
            const node = model.node(action.node);
            node.process = node.data = node.ticket = node.renamed = node.misplaced = node.isLed = undefined;
            node.storageMinor = node.database = node.hash = node.otherClusterId = node.damagedTrust = undefined;
        },
    },
};

export function giveCertificates(model: Model, action: OnTicket): void {
    const node = model.node(action.node);
    node.ticket = action.ticket;
    node.certificates = undefined;
    if (node.fault?.kind === "certificate") node.fault = undefined;
}

export const onMember = ({ id, member }: Node): OnMember => ({ node: id, memberId: member?.id ?? "" });

export const stop = ({ id }: Node): Action => ({ do: "stop", node: id });

export function repair({ id, ticket, drift }: Node, { desired }: View): Action[] {
    return drift?.length ? [{ do: "repair", node: id, version: ticket?.version ?? desired.version }] : [];
}

/** Starts the node on the ticket that it has. */
export function startAsItIs({ id, ticket }: Node, { desired }: View): Action {
    return { do: "start", node: id, version: ticket?.version ?? desired.version };
}

/** Starts the node on a new ticket, made from the spec. */
export function startAnew(kind: Ticket["kind"], node: Node, view: View, change?: Partial<Ticket>): Action[] {
    return startOn({ ...newTicket(kind, node, view), ...change }, node);
}

/**
 * Starts a node that has no data, ahead of the `queued` ones. Only those of its own round are placed early, since a
 * later slot could take an earlier one's only host.
 */
export function startEmpty(kind: "founding" | "joining", node: Node, view: View, queued: Node[]): Action[] {
    const roundOf = (id: string): number => Math.floor(view.desired.nodes.indexOf(id) / SLOTS_IN_ROUND);
    const ids = queued.flatMap(({ id }) => (roundOf(id) === roundOf(node.id) ? id : []));
    return startOn(newTicket(kind, node, view), node, { queued: ids });
}

function startOn(ticket: Ticket, { id }: Node, ahead?: { queued: string[] }): Action[] {
    return [
        { do: "issue", node: id, ticket },
        { do: "start", node: id, version: ticket.version, ...ahead },
    ];
}

export function amend({ id, ticket }: Node, change: Partial<Ticket>, options: AmendOptions = {}): Action[] {
    return ticket ? [{ do: "amend", node: id, ticket: { ...ticket, ...change }, ...options }] : [];
}

/** Stops the node for good, and notes in its ticket why it may be deleted. */
export function dismiss(node: Node, released: Ticket["released"]): Action[] {
    return [stop(node), ...amend(node, { kind: "sealed", released }, { optional: true })];
}

export function newTicket(kind: Ticket["kind"], node: Node, view: View): Ticket {
    const { desired, established, lineage, spent, revoked, epoch } = view;
    const old = kind === "sealed" ? node.ticket : undefined;
    // A rollback goes to the last ticket that the node is known to have served on, and never to an edited one.
    const sound = old?.edited ? undefined : old;
    const previous = node.ready ? sound : (old?.previous ?? sound);
    return {
        kind,
        memberId: node.member?.id ?? old?.memberId,
        version: desired.version,
        settings: desired.settings,
        previous: previous && { version: previous.version, settings: previous.settings },
        lineage: lineage.length > 0 ? lineage : undefined,
        spent: spent.length > 0 ? spent : undefined,
        epoch: epoch.length > 0 ? epoch : undefined,
        trusts: desired.authorities,
        ...leavesOf(desired),
        ...enforcing(revoked),
        handedOver: established,
        isAheadOfSpec: old?.isAheadOfSpec,
    };
}

export function leavesOf({ authorities: [signer], leaves }: Desired): Pick<Ticket, "signer" | "leaves"> {
    return signer === undefined ? {} : { signer, leaves };
}
