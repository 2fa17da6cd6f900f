// What a node's process was started with, apart from its ticket.
import { digestOf } from "../../base/json";
import type { NodeSpec } from "../../spec/node-spec";
import type { UnitOptions } from "./installed/drop-in";
import type { ListenerOptions } from "./listeners";

/** It equals no real revision, so the node stays outdated until its next new ticket. */
export const TAINTED_REVISION = "edited";

/** The inputs of a ticket other than the version and the settings, on one line. Nodes store it, so it must not change. */
export function revisionOf(
    { clientNames = [] }: NodeSpec,
    { ports, listen, unit }: ListenerOptions & { unit?: UnitOptions },
): string {
    const chosen = { ...listen, ...unit, http: ports.http };
    const hasChosen = JSON.stringify(chosen) !== "{}";
    return JSON.stringify([clientNames, ports.metrics, ...(hasChosen ? [digestOf(chosen)] : [])]);
}

/** What a rollback puts back besides the ticket: the revision, and after that line the drop-in if there is one. */
export const templateOf = (revision: string | undefined, dropIn: string | undefined): string | undefined =>
    revision && dropIn ? `${revision}\n${dropIn}` : revision;

export function parseTemplate(template = ""): { revision?: string; dropIn?: string } {
    const [, revision, dropIn] = /^([^\n]+)(?:\n([^]+))?$/.exec(template) ?? [];
    return { revision, dropIn };
}
