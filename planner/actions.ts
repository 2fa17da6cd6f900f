import type { Desired, Observed, Step, Ticket } from "./types";
import { isUnsettled, viewOf, type Node, type View } from "./view";

/** One effect on a node or on etcd. A run can be killed between any two, so their order in a step matters. */
export type Action =
    /** Writes a new configuration, from the program, with new certificates. */
    | { do: "issue"; node: string; ticket: Ticket }
    /** Keeps the configuration, but for sealing it. If `optional`, a node that cannot be written to is no failure. */
    | { do: "amend"; node: string; ticket: Ticket; optional?: boolean }
    | { do: "start"; node: string; version: string }
    | { do: "stop" | "park" | "preflight" | "record" | "forget" | "add-learner" | "list" | "unlist"; node: string }
    | { do: "check-learner" | "promote" | "remove" | "move-leader"; node: string; memberId: string }
    | { do: "stamp"; owner: string };

export function actionsFor(step: Step, observed: Observed, desired: Desired): Action[] {
    const view = viewOf(observed, desired);
    if (step.kind === "claim") return claim(view);

    const target = view.nodes.find(({ id }) => id === step.node);
    if (!target) throw new Error(`The step "${step.kind}" names ${step.node}, which was not observed.`);
    const { id: node, ticket } = target;
    const memberId = target.member?.id ?? "";
    const startAnew = (kind: Ticket["kind"]): Action[] => [
        { do: "issue", node, ticket: newTicket(kind, target, view) },
        { do: "start", node, version: desired.version },
    ];

    switch (step.kind) {
        case "found":
            return [{ do: "park", node }, { do: "preflight", node }, ...startAnew("founding")];
        case "seal":
            return amend(target, { kind: "sealed" });
        case "start":
            if (step.refresh || !ticket) return startAnew("sealed");
            return [
                ...(ticket.released ? amend(target, { released: undefined }) : []),
                { do: "start", node, version: ticket.version },
            ];
        case "add":
            // The record comes first: until it starts, a member has nothing but its peer URL to be known by.
            return [
                { do: "park", node },
                { do: "preflight", node },
                { do: "record", node },
                { do: "add-learner", node },
            ];
        case "join":
            return startAnew("joining");
        case "nudge":
            return [
                { do: "stop", node },
                { do: "start", node, version: ticket?.version ?? desired.version },
            ];
        case "promote":
            // etcd will promote a dead learner.
            return [
                { do: "check-learner", node, memberId },
                { do: "promote", node, memberId },
            ];
        case "lead":
            return [{ do: "move-leader", node, memberId }];
        case "remove":
            // Every ticket lists the cluster's nodes. This may be the only node that a later run knows of.
            return [...amend(target, {}, { optional: true }), { do: "remove", node, memberId }];
        case "retire":
        case "end": {
            const released = step.kind === "end" ? "ended" : "removed";
            return [{ do: "stop", node }, ...amend(target, { kind: "sealed", released }, { optional: true })];
        }
        case "list":
        case "unlist":
        case "record":
        case "forget":
            return [{ do: step.kind, node }];
        case "restart":
            // Stopping first keeps the ticket true to the process that runs.
            return [{ do: "stop", node }, ...startAnew("sealed")];
    }
}

function claim({ voters, observed, desired, alarmed }: View): Action[] {
    const unmarked = voters.filter(isUnsettled);
    const stamp: Action[] = observed.owner === desired.owner || alarmed ? [] : [{ do: "stamp", owner: desired.owner }];
    return [
        ...unmarked.flatMap((voter) =>
            amend(voter, { handedOver: true, released: undefined, previousVersion: undefined }),
        ),
        ...stamp,
    ];
}

function amend({ id, ticket }: Node, change: Partial<Ticket>, options: { optional?: boolean } = {}): Action[] {
    return ticket ? [{ do: "amend", node: id, ticket: { ...ticket, ...change }, ...options }] : [];
}

function newTicket(kind: Ticket["kind"], node: Node, { desired, established }: View): Ticket {
    const old = kind === "sealed" ? node.ticket : undefined;
    return {
        kind,
        memberId: node.member?.id ?? old?.memberId,
        version: desired.version,
        previousVersion: old?.version === desired.version ? old.previousVersion : old?.version,
        settings: desired.settings,
        handedOver: established,
    };
}
