import { parseJson } from "../../base/json";
import type { ProxyFlags } from "../../etcd/config/proxy";
import type { Validity } from "../../etcd/pki/pki";
import { isRecord } from "../../spec/checks";
import { refuseNewer } from "./ticket-file";

export const FORMAT = 2;

export type Ingredient =
    "version" | "settings" | "namespace" | "certificates" | "authorities" | "revoked" | "name" | "clusterId";

export interface ProxyTicket {
    format: number;
    token: string;
    /** Of the stack that runs it, if that has reclaimed the cluster. */
    claimant?: string;
    flags: ProxyFlags;
    /** Covers the user's values alone, so that a new release of this package restarts no proxy. */
    madeFrom: Partial<Record<Ingredient, string>>;
    validity?: Validity;
}

/** Undefined for a file that is missing or damaged. */
export function parseProxyTicket(text: string | undefined): ProxyTicket | undefined {
    const ticket = parseJson(text);
    if (!isRecord(ticket)) return undefined;
    refuseNewer(Number(ticket.format), FORMAT);
    const isWhole = typeof ticket.token === "string" && isRecord(ticket.flags) && isRecord(ticket.madeFrom);
    return isWhole ? (ticket as unknown as ProxyTicket) : undefined;
}
