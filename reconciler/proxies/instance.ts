// Looks at one proxy, and starts and stops it.
import { digestOf, parseJson } from "../../base/json";
import { REVOCATION_FILE, type Driver, type NodeState, type TicketFiles } from "../../drivers/driver";
import type { Admin } from "../../etcd/client/admin";
import { proxyHealthFault } from "../../etcd/client/metrics";
import { proxyFlags, registrationKey, type ProxyFlags, type ProxySettings } from "../../etcd/config/proxy";
import { summarizeLog } from "../../etcd/log";
import { fingerprintOf, isDue, isFromFuture, type LeafOptions, type Validity } from "../../etcd/pki/pki";
import type { Action } from "../../planner/decisions";
import type { ObservedNode } from "../../planner/types";
import { isRecord } from "../../spec/checks";
import type { NodeSpec } from "../../spec/node-spec";
import { authoritiesOf, type Identity } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import { revocationListFor } from "../act/revocation-list";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { processOf } from "../observe/placing";
import { unseen } from "../observe/probe";
import type { NodeLink } from "../run/fleet";
import { refuseNewer } from "../stored/ticket-file";
import { faultOfFlags, faultOfTls } from "./drift";

const FORMAT = 2;

export interface ProxySpec {
    identity: Identity;
    clusterId: string;
    nodes: NodeSpec[];
    endpoints: string[];
    version: string;
    settings: ProxySettings;
    leaves: LeafOptions;
    revoked?: Revocation[];
    timeouts: Record<string, string>;
}

interface ProxyTicket {
    format: number;
    token: string;
    /** Of the stack that runs it, if that has reclaimed the cluster. */
    claimant?: string;
    flags: ProxyFlags;
    /** Covers the user's values alone, so that a new release of this package restarts no proxy. */
    madeFrom: Partial<Record<keyof typeof CHANGES, string>>;
    validity?: Validity;
}

const CHANGES = {
    version: "the members' version",
    settings: "its new settings",
    namespace: "a new `namespace`, IN WHICH CLIENTS WILL NOT SEE THEIR OLD KEYS",
    certificates: "new certificates",
    authorities: "its new CAs",
    revoked: "the list of deleted certificates",
    name: "its new name",
    clusterId: "no cache of the cluster that was replaced",
};

/** Runs a call on a voter of the cluster. */
export type OnVoter = <Result>(use: (voter: Admin) => Promise<Result>) => Promise<Result>;

/** Undefined for a file that is missing or damaged. */
function parseTicket(text: string | undefined): ProxyTicket | undefined {
    const ticket = parseJson(text);
    if (!isRecord(ticket)) return undefined;
    refuseNewer(Number(ticket.format), FORMAT);
    const isWhole = typeof ticket.token === "string" && isRecord(ticket.flags) && isRecord(ticket.madeFrom);
    return isWhole ? (ticket as unknown as ProxyTicket) : undefined;
}

export class ProxyInstance {
    private ticket: ProxyTicket | undefined;
    private hasDrift = false;

    constructor(
        readonly link: NodeLink,
        private readonly spec: ProxySpec,
        private readonly onVoter: OnVoter,
    ) {}

    async observe(): Promise<ObservedNode> {
        const { id, name } = this.link.spec;
        const silent = { id, name, recorded: false, health: "silent" } as const;
        let driver: Driver, state: NodeState;
        try {
            driver = await this.link.driver();
            state = await driver.inspect();
            this.ticket = parseTicket(state.ticket);
        } catch (error) {
            return { ...silent, ...unseen(error, this.link.explain(error)) };
        }
        if (this.ticket && this.ticket.token !== this.spec.identity.token)
            return { ...silent, inspection: "foreign", evidence: "a proxy of another cluster has its address" };
        const { listed, inService, drift } = state;
        this.hasDrift = Boolean(drift?.length);
        const facts = { listed, inService, drift, logLocation: driver.logLocation };
        const process = processOf(state, parseTimeouts(this.spec.timeouts).place);
        const seen = { ...silent, ...facts, ...process, inspection: "seen", hasData: false } as const;
        if (!seen.running || !this.spec.nodes.some((node) => node.id === id))
            return { ...seen, proxy: { changes: [] } };
        const fault = seen.placing ?? (await this.fault());
        // Amending the ticket also makes a reclaimed proxy this stack's.
        const hasOldEndpoints =
            this.ticket?.flags.endpoints !== this.spec.endpoints.join(",") ||
            this.ticket.claimant !== this.spec.identity.claimant;
        const proxy = { fault, changes: this.changes(driver, state), hasOldEndpoints };
        return { ...seen, health: fault ? "silent" : "ready", proxy };
    }

    async act(action: Action): Promise<void> {
        if (action.do === "start-proxy") await this.restart();
        else if (action.do === "repoint-proxy") await this.amendEndpoints();
        else if (action.do === "stop-proxy") await this.stop();
        else if (action.do === "repair") await (await this.link.driver()).repair?.(this.spec.version);
        else await (await this.link.driver()).list?.(action.do === "list");
    }

    /** The ticket is written while the proxy is stopped, so it always describes the process that runs. */
    private async restart(): Promise<void> {
        const { identity, version, leaves, endpoints, settings } = this.spec;
        const node = this.link.spec;
        const driver = await this.link.driver();
        const { pki } = identity;
        const tls = pki && (await (await import("../../etcd/pki/certificates.js")).createProxyFiles(pki, node, leaves));
        const list = await revocationListFor(node, driver, pki, this.spec.revoked);
        const flags = proxyFlags(
            { clientUrl: node.clientUrl, layout: driver.layout, endpoints, revocationList: list?.path },
            settings,
        );
        if (this.hasDrift) await driver.repair?.(version);
        await this.stop(flags);
        const ticket = { format: FORMAT, token: identity.token, flags, madeFrom: this.madeFrom() };
        const files = { tls: tls?.files, revocations: list?.content, isNew: true };
        await this.write(driver, { ...ticket, validity: tls?.validity }, files);
        await driver.start(version);
    }

    private async amendEndpoints(): Promise<void> {
        if (!this.ticket) return;
        const flags = { ...this.ticket.flags, endpoints: this.spec.endpoints.join(",") };
        await this.write(await this.link.driver(), { ...this.ticket, flags });
    }

    /** Also deletes the proxy's registration, which would send clients to a closed port and pass for the next process's. */
    private async stop(next?: ProxyFlags): Promise<void> {
        await (await this.link.driver()).stop();
        const keys = [this.ticket?.flags, next].flatMap((flags) => (flags && registrationKey(flags)) ?? []);
        for (const key of new Set(keys)) await this.onVoter((voter) => voter.delete(key));
    }

    async readLog(): Promise<string[]> {
        return summarizeLog(
            await (await this.link.driver()).readLog().catch((error: unknown) => this.link.explain(error)),
        );
    }

    /** `/health` is 200 on a proxy that cannot register, and a key can be there for one that cannot serve. */
    private async fault(): Promise<string | undefined> {
        if (!this.ticket) return "its configuration file is missing or damaged";
        const unhealthy = await proxyHealthFault(await this.link.metrics());
        if (unhealthy) return `it serves no read (${unhealthy})`;
        const key = registrationKey(this.ticket.flags);
        if (key === undefined) return undefined;
        const entries = await this.onVoter((voter) => voter.entriesUnder(key));
        return entries.some((entry) => entry.key === key) ? undefined : `it is not registered at ${key}`;
    }

    private changes(driver: Driver, state: NodeState): string[] {
        const wanted = this.madeFrom();
        // A ticket of format 1 knows its CAs by name alone.
        const madeFrom = { authorities: wanted.authorities, ...this.ticket?.madeFrom };
        const { validity } = this.ticket ?? {};
        const names = (Object.keys(CHANGES) as (keyof typeof CHANGES)[]).filter(
            (name) =>
                madeFrom[name] !== wanted[name] ||
                (name === "certificates" && validity && (isDue(validity) || isFromFuture(validity))),
        );
        const texts = names
            .filter((name) => name !== "authorities" || !names.includes("certificates"))
            .map((name) => CHANGES[name]);
        if (texts.length > 0) return texts;
        // Only now is it known that the files were made from this spec, so that any difference is an edit.
        const fault = this.faultOfFiles(driver, state);
        if (fault) return [`its files put back, since ${fault}`];
        if (!state.outdated) return [];
        return [state.drift?.length ? `its node repaired, where ${state.drift.join(", and ")}` : "its new template"];
    }

    private faultOfFiles({ layout }: Driver, state: NodeState): string | undefined {
        const { ticket, spec, link } = this;
        if (!ticket) return undefined;
        const { clientUrl, name } = link.spec;
        const [{ pki }, isRevoking] = [spec.identity, ticket.madeFrom.revoked !== undefined];
        const revocationList = pki && isRevoking ? `${layout.tlsDir}/${REVOCATION_FILE}` : undefined;
        const flags = proxyFlags({ clientUrl, layout, endpoints: spec.endpoints, revocationList }, spec.settings);
        const knowsAuthorities = ticket.madeFrom.authorities !== undefined;
        return (
            faultOfFlags(ticket.flags, flags) ??
            (pki && faultOfTls(state, { name, pki, knowsAuthorities, revoked: spec.revoked }))
        );
    }

    private madeFrom(): ProxyTicket["madeFrom"] {
        const { version, settings, leaves, identity, clusterId } = this.spec;
        const names = this.link.spec.clientNames ?? [];
        const certificates = digestOf({ ...leaves, names, authorities: authoritiesOf(identity) });
        const { namespace = "", ...rest } = settings;
        const authorities = identity.pki?.authorities.map(fingerprintOf).join();
        const serialNumbers = (this.spec.revoked ?? []).flatMap(({ kind, id }) => (kind === "certificate" ? id : []));
        const revoked = serialNumbers.length > 0 ? digestOf({ serialNumbers: serialNumbers.sort() }) : undefined;
        const { name } = this.link.spec;
        return { version, settings: digestOf(rest), namespace, certificates, authorities, revoked, name, clusterId };
    }

    private write(
        driver: Driver,
        ticket: ProxyTicket,
        more: Pick<TicketFiles, "tls" | "revocations" | "isNew"> = {},
    ): Promise<void> {
        const config = `${JSON.stringify({ ...ticket, claimant: this.spec.identity.claimant }, undefined, 2)}\n`;
        return driver.writeTicket({ config, flags: ticket.flags, version: this.spec.version, ...more });
    }
}
