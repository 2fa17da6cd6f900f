import * as v from "valibot";
import { parseJson } from "../base/json";
import { isRecord } from "../spec/checks";

/** A version goes into paths, and a ticket may have been edited. */
const VERSION = v.object({ version: v.pipe(v.string(), v.regex(/^\d+\.\d+\.\d+$/)) });
const MEMBER = v.object({ "pulumi-etcd-cluster": VERSION });
const PROXY = v.object({ madeFrom: VERSION, flags: v.record(v.string(), v.string()) });

/** The `version` and `flags` that were passed to `writeTicket` with this ticket. Empty if it is damaged. */
export function noteIn(ticket: string | undefined): { version?: string; flags?: Record<string, string> } {
    const file = parseJson(ticket?.trim());
    if (v.is(MEMBER, file)) return { version: file["pulumi-etcd-cluster"].version };
    return v.is(PROXY, file) ? { version: file.madeFrom.version, flags: file.flags } : {};
}

/** The cluster and the stack that have written a member's or a proxy's ticket, in any format. Undefined if it is damaged. */
export function ownerIn(ticket: string | undefined): { token: unknown; claimant: unknown } | undefined {
    const file = parseJson(ticket?.trim());
    if (!isRecord(file)) return undefined;
    const note = file["pulumi-etcd-cluster"];
    return isRecord(note)
        ? { token: note.token, claimant: [note.epoch].flat().at(-1) }
        : { token: file.token, claimant: file.claimant };
}
