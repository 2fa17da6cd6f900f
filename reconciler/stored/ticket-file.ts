// A ticket is etcd's configuration file with one more key, which etcd ignores. So one atomic rename changes both what
// etcd will do and what we know about the node.
import { digestOf, parseJson } from "../../base/json";
import { escaped } from "../../base/shown";
import { Refused } from "../../drivers/errors";
import type { ConfigFile } from "../../etcd/config/config";
import { fingerprintOf, type Validity } from "../../etcd/pki/pki";
import { hasFingerprint, nameOf, withFingerprint } from "../../planner/facts/authorities";
import type { Ticket } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import { signed, verified, type Signed } from "./signatures";

const NOTE_KEY = "pulumi-etcd-cluster";
const FORMAT = 3;
/** etcd reads this JSON as YAML, which refuses these characters or takes them for line breaks unless they are escaped. */
const NOT_PLAIN_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export interface TicketContent {
    config: ConfigFile;
    ticket: Ticket;
    /** The validity of the node's certificates. */
    validity?: Validity;
    /** The configuration and template to roll back to, while the ticket has a `previous`. */
    fallback?: { config: ConfigFile; template?: string };
    /** False for a ticket that was issued in format 1, which knew its CAs by name alone. */
    hasFingerprints?: boolean;
}

interface Note extends Ticket, Pick<TicketContent, "validity" | "fallback"> {
    format: number;
    token: string;
    /** Of the configuration as it was written, to notice an edit. Older tickets lack it. */
    digest?: string;
    /** The cluster's nodes when this was written: where to look if this one has been removed. */
    peers: Signed[];
}

export interface TicketFile extends TicketContent {
    token: string;
    peers: NodeSpec[];
    hasDigest: boolean;
    isOfOlderFormat: boolean;
}

export function formatTicket(
    { config, ticket, hasFingerprints, ...rest }: TicketContent,
    peers: NodeSpec[],
    identity: Identity,
): string {
    const note: Note = {
        format: FORMAT,
        token: identity.token,
        digest: digestOf(config),
        ...(hasFingerprints ? withAuthorities(ticket, (name) => storedName(name, identity)) : ticket),
        ...rest,
        peers: peers.flatMap((peer) => signed("node", peer, identity) ?? []),
    };
    return `${JSON.stringify({ ...config, [NOTE_KEY]: note }, undefined, 2).replace(NOT_PLAIN_IN_YAML, escaped)}\n`;
}

/** Undefined for a file that is missing or damaged: a member that has its data is then given a new one. */
export function parseTicket(text: string | undefined, identity: Identity): TicketFile | undefined {
    const { [NOTE_KEY]: note, ...config } = (parseJson(text?.trim()) ?? {}) as ConfigFile & { [NOTE_KEY]?: Note };
    if (!note) return undefined;
    const { format, token, digest, peers, validity, fallback, ...ticket } = note;
    refuseNewer(format, FORMAT);
    if (!isWhole(note)) return undefined;
    if (digest !== undefined && digest !== digestOf(config)) ticket.edited = true;
    return {
        config,
        ticket: withAuthorities(ticket, (stored) => nameInSpec(stored, identity)),
        hasFingerprints: ticket.trusts.some(hasFingerprint),
        hasDigest: digest !== undefined,
        isOfOlderFormat: format < FORMAT,
        validity,
        fallback,
        token,
        peers: peers.flatMap((peer) => verified("node", peer, identity) ?? []),
    };
}

function isWhole({ token, kind, version, settings, trusts, peers }: Partial<Note>): boolean {
    return (
        [token, kind, version, settings].every((field) => typeof field === "string") &&
        [trusts, peers].every(Array.isArray)
    );
}

function withAuthorities(ticket: Ticket, rename: (name: string) => string): Ticket {
    const { trusts, signer } = ticket;
    return { ...ticket, trusts: trusts.map(rename), ...(signer !== undefined && { signer: rename(signer) }) };
}

function storedName(name: string, { pki }: Identity): string {
    const authority = pki?.authorities.find((candidate) => candidate.name === name);
    return authority ? withFingerprint(name, fingerprintOf(authority)) : name;
}

function nameInSpec(stored: string, identity: Identity): string {
    return storedName(nameOf(stored), identity) === stored ? nameOf(stored) : stored;
}

export function refuseNewer(format: number, known: number): void {
    if (format > known)
        throw new Refused("its configuration file is from a newer pulumi-etcd-cluster: install that release");
}
