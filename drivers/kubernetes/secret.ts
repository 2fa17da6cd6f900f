// What a node's Secret holds: its ticket, its TLS files, and a proxy's flags.
import type { V1Secret } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { noteIn } from "../ticket-note";
import { CONFIG_KEY, flagKey } from "./names";

export function ticketIn(secret: V1Secret | undefined): string | undefined {
    const encoded = secret?.data?.[CONFIG_KEY];
    return encoded === undefined ? undefined : Buffer.from(encoded, "base64").toString();
}

export function secretData(files: Record<string, string | Uint8Array>): Record<string, string> {
    return Object.fromEntries(
        Object.entries(files).map(([key, bytes]) => [key, Buffer.from(bytes).toString("base64")]),
    );
}

export function flagData(flags: Record<string, string>): Record<string, string> {
    return secretData(Object.fromEntries(Object.entries(flags).map(([flag, value]) => [flagKey(flag), value])));
}

/** The right values of a proxy's flags, where the Secret's keys differ from its ticket. */
export function editedFlagsOf(secret: V1Secret | undefined): Record<string, string> {
    const wanted = Object.entries(flagData(noteIn(ticketIn(secret)).flags ?? {}));
    return Object.fromEntries(wanted.filter(([key, value]) => secret?.data?.[key] !== value));
}

export const dataFolderIn = (ticket: string | undefined): string | undefined =>
    /"data-dir": "([^"]+)"/.exec(ticket ?? "")?.[1];
