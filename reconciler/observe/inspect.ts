// Asks a node's driver what is on the node, and compares that with what the package put there.
import type { Driver, NodeState } from "../../drivers/driver";
import type { NodeLayout } from "../../etcd/config/config";
import { isDue, isFromFuture } from "../../etcd/pki/pki";
import type { ObservedNode, Seen, Unseen } from "../../planner/observed";
import { parseTimeouts } from "../../spec/parts/timeouts";
import type { Identity, Spec } from "../../spec/spec";
import type { NodeLink } from "../run/fleet";
import { parseTicket, type TicketFile } from "../stored/ticket-file";
import { differsFromSpec } from "./config-drift";
import { processOf } from "./placing";
import { unseen } from "./probe";
import { tlsDriftOf, type TlsDrift } from "./tls-drift";

export interface Inspection extends Pick<NodeState, "template" | "claim" | "setAside">, Pick<Driver, "logLocation"> {
    state: Seen | Unseen;
    certificates?: ObservedNode["certificates"];
    file?: TicketFile;
    /** The ticket as it is on the node. Null if there is none, and undefined if that is not known. */
    text?: string | null;
}

/** The user's arguments, if the caller knows them. */
export type Asked = Partial<Pick<Spec, "settings" | "timeouts">>;

export async function inspect(
    link: NodeLink,
    identity: Identity,
    { settings, timeouts }: Asked = {},
): Promise<Inspection> {
    try {
        const driver = await link.driver();
        const found = await driver.inspect();
        const { layout, logLocation } = driver;
        const file = parseTicket(found.ticket, identity);
        if (file && file.token !== identity.token) {
            const { name, "data-dir": dataDir } = file.config;
            return ofAnotherCluster(
                `it holds the member ${String(name)} of a cluster that this stack does not know, with its data in ${String(dataDir)}`,
            );
        }
        const { hasData, remains, outdated, inService, listed, drift, location, misplaced } = found;
        if (file && !file.hasDigest && settings && !outdated && differsFromSpec(file, link.spec, layout, settings))
            file.ticket.edited = true;
        const { leaves, trust } = file ? tlsDriftOn(link, found, file, identity) : {};
        const state: Seen = {
            inspection: "seen",
            hasData,
            remains,
            outdated,
            inService,
            listed,
            drift,
            location,
            misplaced,
            ...processOf(found, parseTimeouts(timeouts).place),
            hasUntriedTemplate: found.hasUntriedTemplate,
            dataDir: layout.dataDir,
            ticket: file?.ticket,
            renamed: file && file.config.name !== link.spec.name,
            damagedTrust: trust,
            ...(file && movedData(file, layout)),
        };
        const certificates = leaves ? ({ state: "unusable", reason: leaves } as const) : file && ageOf(file);
        const { template, claim, setAside, ticket: text = null } = found;
        return { state, template, claim, setAside, file, text, certificates, logLocation };
    } catch (error) {
        return { state: unseen(error, link.explain(error)) };
    }
}

export const ofAnotherCluster = (evidence: string): Inspection => ({ state: { inspection: "foreign", evidence } });

/** If etcd was pointed at another folder, ours may hold an old copy. A voter that started on it would forget its votes. */
function movedData({ ticket, config }: TicketFile, layout: NodeLayout): Pick<Seen, "hasData" | "problem"> | undefined {
    const ours = Object.entries({ "data-dir": layout.dataDir, "wal-dir": layout.walDir });
    const [key, folder = "its default"] = ours.find(([name, path]) => config[name] !== path) ?? [];
    if (!ticket.edited || !key) return undefined;
    const reason = `"${key}" in its configuration file was changed from ${folder} to ${String(config[key])}`;
    return { hasData: false, problem: { reason, lasting: true } };
}

/** Checking signatures takes milliseconds, and a run inspects each node at every turn. */
function tlsDriftOn(link: NodeLink, { tls, revocations }: NodeState, file: TicketFile, { pki }: Identity): TlsDrift {
    const { released, trusts, revoked } = file.ticket;
    if (!pki || !tls || released) return {};
    const key = JSON.stringify([tls, revocations, trusts, revoked, file.hasFingerprints, file.config.name]);
    if (link.tlsDrift?.key !== key)
        link.tlsDrift = { key, ...tlsDriftOf({ tls, revocations }, file, pki, link.spec.name) };
    return link.tlsDrift;
}

function ageOf({ validity, ticket }: TicketFile): ObservedNode["certificates"] {
    if (!validity || ticket.released) return undefined;
    if (isFromFuture(validity)) return { state: "unusable", reason: "they were issued by a clock that was ahead" };
    const until = new Date(validity.expiresAt).toISOString();
    if (Date.now() >= validity.expiresAt) return { state: validity.renewAt ? "expired" : "lapsed", until };
    return isDue(validity) ? { state: "due", until } : undefined;
}
