import { minorOf } from "./facts/minors";
import { ledMembers } from "./facts/quorum-evidence";
import { enforcing } from "./facts/revocations";
import { curedAlarms } from "./rules/upkeep/disarming";
import type { Alarm, ClusterStep, Desired, Observed, Revocation, Step, Ticket } from "./types";
import { hasComeDown, isUnsettled, majority, viewOf, type Node, type View } from "./view";

/** One effect on a node or on etcd. A run can be killed between any two, so their order in a step matters. */
export type Action = NodeAction | ClusterAction;

export type NodeAction =
    /** Writes a new configuration, from the program, with new certificates. */
    | { do: "issue"; node: string; ticket: Ticket }
    /** Keeps the configuration, but for sealing it. */
    | ({ do: "amend"; node: string; ticket: Ticket } & AmendOptions)
    /** Keeps the configuration and the trusted CAs, and writes new certificates. */
    | { do: "renew"; node: string; ticket: Ticket }
    /** Writes the configuration that the present one replaced. */
    | { do: "restore"; node: string; ticket: Ticket }
    /** With `source`, its file is first backed up. */
    | { do: "plant"; node: string; source?: string; key: string; revoked: Revocation[]; isInUse: boolean }
    | { do: "back-up"; node: string; occasion: "initial" | "upgrade" | "restore" | "destroy" }
    | { do: "start"; node: string; version: string }
    | {
          do: "stop" | "park" | "activate" | "preflight" | "record" | "forget" | "add-learner" | "list" | "unlist";
          node: string;
      }
    | { do: "check-learner" | "promote" | "remove" | "move-leader" | "defragment"; node: string; memberId: string };

interface AmendOptions {
    /** A node that cannot be written to is no failure. */
    optional?: boolean;
    /** But it is one, once more than this many old members have refused the mark of a new cluster. */
    unmarkedAtMost?: number;
}

export type ClusterAction =
    | { do: "stamp"; owner: string }
    | { do: "enable-downgrade"; minor: number }
    | { do: "cancel-downgrade" | "erase-records" }
    | { do: "disarm"; alarm: Alarm }
    | { do: "set-auth"; on: boolean };

export function actionsFor(step: Step, observed: Observed, desired: Desired): Action[] {
    const view = viewOf(observed, desired);
    if (!("node" in step)) return actionsOnCluster(step, view);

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
        case "roll-back": {
            if (ticket && !step.written) return [{ do: "start", node, version: ticket.version }];
            if (!ticket?.previous) throw new Error(`${target.name} has no earlier ticket to go back to.`);
            const earlier = { ...ticket, ...ticket.previous, previous: undefined };
            return [
                { do: "stop", node },
                { do: "restore", node, ticket: earlier },
                { do: "start", node, version: earlier.version },
            ];
        }
        case "renew":
            return ticket ? [{ do: "renew", node, ticket: { ...ticket, ...leavesOf(desired) } }] : [];
        case "revoke":
            return amend(target, { revoked: view.revoked });
        case "reopen":
            // If the note cannot be written, the member must still come back. The next run then restarts it again.
            return [
                { do: "stop", node },
                ...amend(target, enforcing(view.revoked), { optional: true }),
                { do: "start", node, version: ticket?.version ?? desired.version },
            ];
        case "back-up":
            // The file of one that runs would change while it is copied.
            return [
                ...(target.version ? [] : [{ do: "stop" as const, node }]),
                { do: "back-up", node, occasion: step.occasion },
            ];
        case "refound":
            return refound(target, step.source, view);
        case "activate":
            return [
                { do: "stop", node },
                { do: "activate", node },
                { do: "issue", node, ticket: { ...newTicket("sealed", target, view), previous: undefined } },
                { do: "start", node, version: desired.version },
            ];
        case "fence":
            return [{ do: "park", node }];
        case "unmark":
            return amend(target, { yieldsTo: undefined });
        case "defragment":
            return [{ do: "defragment", node, memberId }];
    }
}

function refound(seed: Node, source: string | undefined, view: View): Action[] {
    const key = (source === undefined ? view.desired.restore?.key : view.desired.recover) ?? "";
    const old = view.nodes.filter(
        ({ ticket, running, adopted }) => !adopted && (running || (ticket && !ticket.released)),
    );
    // A later run would start those without the mark. They must be too few for a quorum, or be given up by name.
    const optionsFor = ({ wanted, renamed, lostData }: Node): AmendOptions => ({
        optional: true,
        unmarkedAtMost: wanted && !renamed && !lostData ? majority(old.length) - 1 : undefined,
    });
    const stopAll: Action[] = [
        ...old.flatMap((node) => amend(node, { yieldsTo: { seed: seed.id, source } }, optionsFor(node))),
        ...old.map(({ id }): Action => ({ do: "stop", node: id })),
    ];
    const plant: Action = { do: "plant", node: seed.id, source, key, revoked: view.revoked, isInUse: view.established };
    const [serving] = view.desired.backup ? view.readyVoters : [];
    const backUp: Action[] = serving ? [{ do: "back-up", node: serving.id, occasion: "restore" }] : [];
    const ticket = { ...newTicket("seeded", seed, view), memberId: undefined, lineage: [...view.lineage, key] };
    // A snapshot is checked and copied before any member stops. A survivor's file can be read only after.
    return [
        ...(source === undefined ? [plant, ...backUp, ...stopAll] : [...stopAll, plant]),
        { do: "issue", node: seed.id, ticket },
    ];
}

function actionsOnCluster({ kind }: ClusterStep, view: View): Action[] {
    const { voters, observed, desired } = view;
    switch (kind) {
        case "claim": {
            const settled = { handedOver: true, released: undefined, previous: undefined };
            const stamp: Action[] = observed.owner === desired.owner ? [] : [{ do: "stamp", owner: desired.owner }];
            return [...voters.filter(isUnsettled).flatMap((voter) => amend(voter, settled)), ...stamp];
        }
        case "begin-downgrade":
            return [{ do: "enable-downgrade", minor: minorOf(desired.version) }];
        case "end-downgrade":
            return [
                { do: "cancel-downgrade" },
                ...voters.filter(hasComeDown).flatMap((voter) => amend(voter, { previous: undefined })),
            ];
        case "disarm":
            return curedAlarms(view).map((alarm) => ({ do: "disarm", alarm }));
        case "spend-recovery": {
            const spent = [...view.spent, desired.recover ?? ""];
            const members = observed.quorum ? voters : ledMembers(view);
            return members.flatMap((member) => amend(member, { spent }, { optional: true }));
        }
        case "disown":
            return [{ do: "erase-records" }];
        case "switch-auth":
            return [{ do: "set-auth", on: desired.auth === true }];
    }
}

function amend({ id, ticket }: Node, change: Partial<Ticket>, options: AmendOptions = {}): Action[] {
    return ticket ? [{ do: "amend", node: id, ticket: { ...ticket, ...change }, ...options }] : [];
}

function newTicket(kind: Ticket["kind"], node: Node, { desired, established, lineage, spent, revoked }: View): Ticket {
    const old = kind === "sealed" ? node.ticket : undefined;
    // Of two earlier tickets, the way back is to the one that it is known to have served on.
    const previous = node.ready ? old : (old?.previous ?? old);
    return {
        kind,
        memberId: node.member?.id ?? old?.memberId,
        version: desired.version,
        settings: desired.settings,
        previous: previous && { version: previous.version, settings: previous.settings },
        lineage: lineage.length > 0 ? lineage : undefined,
        spent: spent.length > 0 ? spent : undefined,
        trusts: desired.authorities,
        ...leavesOf(desired),
        ...enforcing(revoked),
        handedOver: established,
    };
}

export function leavesOf({ authorities: [signer], leaves }: Desired): Pick<Ticket, "signer" | "leaves"> {
    return signer === undefined ? {} : { signer, leaves };
}
