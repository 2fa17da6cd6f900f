// Looks at one proxy, and starts and stops it.
import type { Driver, NodeSpec, NodeState, TicketFiles } from "../../drivers/driver";
import type { Admin } from "../../etcd/client/admin";
import { messageOf } from "../../base/errors";
import { summarizeLog } from "../../etcd/log";
import { proxyHealthFault } from "../../etcd/client/metrics";
import { fingerprintOf, isDue, isFromFuture, type LeafOptions, type Validity } from "../../etcd/pki/pki";
import { proxyFlags, registrationKey, type ProxyFlags, type ProxySettings } from "../../etcd/config/proxy";
import type { ObservedProxy } from "../../planner/rules/proxies";
import type { Revocation } from "../../planner/types";
import { authoritiesOf, type Identity } from "../run/job";
import type { NodeLink } from "../run/fleet";
import { digestOf, parseJson } from "../../base/json";
import { revocationListFor } from "../act/revocation-list";
import { refuseNewer } from "../stored/ticket-file";

const FORMAT = 2;

export interface ProxyGoal {
    identity: Identity;
    clusterId: string;
    nodes: NodeSpec[];
    endpoints: string[];
    version: string;
    settings: ProxySettings;
    leaves: LeafOptions;
    revoked?: Revocation[];
}

interface ProxyTicket {
    format: number;
    token: string;
    flags: ProxyFlags;
    /** Of the user's values alone, so that a new release of this package restarts no proxy. */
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

function isOfAnotherCluster({ ticket }: NodeState, { token }: Identity): boolean {
    return (parseTicket(ticket)?.token ?? token) !== token;
}

function parseTicket(text: string | undefined): ProxyTicket | undefined {
    const ticket = parseJson(text) as ProxyTicket | undefined;
    if (ticket) refuseNewer(ticket.format, FORMAT);
    return ticket;
}

export class ProxyInstance {
    state: NodeState | undefined;
    private ticket: ProxyTicket | undefined;

    constructor(
        readonly link: NodeLink,
        private readonly goal: ProxyGoal,
        private readonly onVoter: OnVoter,
    ) {}

    async observe(): Promise<ObservedProxy> {
        const { id, name } = this.link.spec;
        const wanted = this.goal.nodes.some((node) => node.id === id);
        const blank = { id, name, wanted, running: false, changes: [], hasOldEndpoints: false, isOutOfService: false };
        let state: NodeState;
        try {
            state = this.state = await (await this.link.driver()).inspect();
            this.ticket = parseTicket(state.ticket);
        } catch (error) {
            return {
                ...blank,
                obstacle: `it cannot be reached (${messageOf(error)}). Fix that, or add "${name}" to the Proxy's \`replace\` argument`,
            };
        }
        if (isOfAnotherCluster(state, this.goal.identity))
            return {
                ...blank,
                obstacle: "a proxy of another cluster has its address. Give the platform other `ports`",
            };
        if (!state.running || !wanted) return { ...blank, running: state.running, fault: state.problem?.reason };
        return {
            ...blank,
            running: true,
            fault: await this.fault(),
            changes: this.changes(state),
            hasOldEndpoints: this.ticket?.flags.endpoints !== this.goal.endpoints.join(","),
            isOutOfService: state.listed === false || state.inService === false,
        };
    }

    /** The ticket is written while it is stopped, so a ticket never says more than the process knows. */
    async restart(): Promise<void> {
        const { identity, version, leaves, endpoints, settings } = this.goal;
        const { spec } = this.link;
        const driver = await this.link.driver();
        const { pki } = identity;
        const tls = pki && (await (await import("../../etcd/pki/certificates.js")).createProxyFiles(pki, spec, leaves));
        const list = await revocationListFor(spec, driver, pki, this.goal.revoked);
        const flags = proxyFlags(
            { clientUrl: spec.clientUrl, layout: driver.layout, endpoints, revocationList: list?.path },
            settings,
        );
        await this.stop(flags);
        const ticket = { format: FORMAT, token: identity.token, flags, madeFrom: this.madeFrom() };
        await this.write(
            driver,
            { ...ticket, validity: tls?.validity },
            { tls: tls?.files, revocations: list?.content, isNew: true },
        );
        await driver.start(version);
    }

    async amendEndpoints(): Promise<void> {
        if (!this.ticket) return;
        const flags = { ...this.ticket.flags, endpoints: this.goal.endpoints.join(",") };
        await this.write(await this.link.driver(), { ...this.ticket, flags });
    }

    /** Its key would outlive it, send clients to a closed port, and pass for its successor's. */
    async stop(next?: ProxyFlags): Promise<void> {
        await (await this.link.driver()).stop();
        const keys = [this.ticket?.flags, next].flatMap((flags) => (flags && registrationKey(flags)) ?? []);
        for (const key of new Set(keys)) await this.onVoter((voter) => voter.delete(key));
    }

    async readLog(): Promise<string[]> {
        return summarizeLog(await (await this.link.driver()).readLog().catch(messageOf));
    }

    /** `/health` is 200 on a proxy that cannot register, and a key can be there for one that cannot serve. */
    private async fault(): Promise<string | undefined> {
        if (!this.ticket) return "its ticket is gone";
        const unhealthy = await proxyHealthFault(await (await this.link.driver()).reach("metrics"));
        if (unhealthy) return `it serves no read (${unhealthy})`;
        const key = registrationKey(this.ticket.flags);
        if (key === undefined) return undefined;
        const entries = await this.onVoter((voter) => voter.entriesUnder(key));
        return entries.some((entry) => entry.key === key) ? undefined : `it is not registered at ${key}`;
    }

    private changes({ outdated }: NodeState): string[] {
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
        return outdated && texts.length === 0 ? ["its new template"] : texts;
    }

    private madeFrom(): ProxyTicket["madeFrom"] {
        const { version, settings, leaves, identity, clusterId } = this.goal;
        const names = this.link.spec.clientNames ?? [];
        const certificates = digestOf({ ...leaves, names, authorities: authoritiesOf(identity) });
        const { namespace = "", ...rest } = settings;
        const authorities = identity.pki?.authorities.map(fingerprintOf).join();
        const serialNumbers = (this.goal.revoked ?? []).flatMap(({ kind, id }) => (kind === "certificate" ? id : []));
        const revoked = serialNumbers.length > 0 ? digestOf({ serialNumbers: serialNumbers.sort() }) : undefined;
        const { name } = this.link.spec;
        return { version, settings: digestOf(rest), namespace, certificates, authorities, revoked, name, clusterId };
    }

    private write(
        driver: Driver,
        ticket: ProxyTicket,
        more: Pick<TicketFiles, "tls" | "revocations" | "isNew"> = {},
    ): Promise<void> {
        const config = `${JSON.stringify(ticket, undefined, 2)}\n`;
        return driver.writeTicket({ config, flags: ticket.flags, version: this.goal.version, ...more });
    }
}
