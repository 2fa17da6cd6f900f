// Looks at one proxy, and starts and stops it.
import type { Driver, NodeState, TicketFiles } from "../../drivers/driver";
import type { Admin } from "../../etcd/client/admin";
import { proxyHealthFault } from "../../etcd/metrics/port";
import { proxyFlags, registrationKey, type ProxyFlags } from "../../etcd/config/proxy";
import { summarizeLog } from "../../etcd/log";
import type { Action } from "../../planner/decisions";
import type { ObservedNode } from "../../planner/observed";
import { revocationListFor } from "../act/revocation-list";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { processOf } from "../observe/placing";
import { unseen } from "../observe/probe";
import type { NodeLink } from "../run/fleet";
import { FORMAT, type ProxyTicket, parseProxyTicket } from "../stored/proxy-ticket";
import { changesOf, madeFromOf, type ProxySpec } from "./changes";

/** Runs a call on a voter of the cluster. */
export type OnVoter = <Result>(use: (voter: Admin) => Promise<Result>) => Promise<Result>;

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
            this.ticket = parseProxyTicket(state.ticket);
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
        const needsNewTicket =
            this.ticket?.flags.endpoints !== this.spec.endpoints.join(",") ||
            this.ticket.claimant !== this.spec.identity.claimant;
        const changes = changesOf({
            spec: this.spec,
            node: this.link.spec,
            ticket: this.ticket,
            state,
            layout: driver.layout,
        });
        const proxy = { fault, changes, needsNewTicket };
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
        const ticket = { format: FORMAT, token: identity.token, flags, madeFrom: madeFromOf(this.spec, node) };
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

    private write(
        driver: Driver,
        ticket: ProxyTicket,
        more: Pick<TicketFiles, "tls" | "revocations" | "isNew"> = {},
    ): Promise<void> {
        const config = `${JSON.stringify({ ...ticket, claimant: this.spec.identity.claimant }, undefined, 2)}\n`;
        return driver.writeTicket({ config, flags: ticket.flags, version: this.spec.version, ...more });
    }
}
