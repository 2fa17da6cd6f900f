// Writes tickets and certificates to nodes.
import type { NodeSpec } from "../drivers/driver";
import { until } from "../drivers/until";
import { foundingConfig, joiningConfig, seal, sealedConfig, TLS_FILES, trustFiles } from "../etcd/config";
import { withDefaults } from "../etcd/defaults";
import type { Validity } from "../etcd/pki";
import { servesOtherThan } from "../etcd/served-certificate";
import type { Ticket } from "../planner/types";
import type { Goal } from "./cluster";
import type { Fleet, NodeLink } from "./fleet";
import { takeLeaves } from "./leaves";
import type { Sighting } from "./observe";
import { formatTicket, type TicketContent, type TicketFile } from "./ticket-file";

/** The longest that a platform takes to bring changed files to a running node. */
const PICK_UP_MS = 90_000;
const PICK_UP_POLL_MS = 100;

export class Tickets {
    constructor(
        private readonly fleet: Fleet,
        private readonly goal: Goal,
        private readonly sighting: Sighting,
    ) {}

    async issue(link: NodeLink, ticket: Ticket): Promise<void> {
        const { identity } = this.fleet;
        const driver = await link.driver();
        const { version } = this.goal;
        const settings = withDefaults(this.goal.settings, version);
        const member = { ...link.spec, layout: driver.layout, tls: identity.pki !== undefined, version, settings };
        const config = {
            founding: () => foundingConfig(member, identity.token),
            joining: () => joiningConfig(member, this.sighting.peerUrls),
            seeded: () => sealedConfig(member),
            sealed: () => sealedConfig(member),
        }[ticket.kind]();
        const { files, validity } =
            (identity.pki && (await takeLeaves(identity.pki, link.spec, this.goal.leaves))) ?? {};
        const tls = identity.pki && { ...trustFiles(identity.pki), ...files };
        const text = this.format({ config, ticket, validity, fallback: this.fallbackOf(link, ticket) });
        await driver.writeTicket({ config: text, version, tls, isNew: true });
    }

    async amend(link: NodeLink, ticket: Ticket): Promise<void> {
        await (await link.driver()).writeTicket({ config: this.amended(link, ticket), version: ticket.version });
    }

    async restore(link: NodeLink, ticket: Ticket): Promise<void> {
        const { fallback, validity } = this.present(link);
        if (!fallback) throw new Error("its earlier configuration is gone");
        const driver = await link.driver();
        await driver.prepare(ticket.version);
        const config = this.format({ config: seal(fallback.config), ticket, validity });
        await driver.writeTicket({ config, version: ticket.version, template: fallback.template });
    }

    /** The CAs stay as they are on the node, or a restart by its supervisor would change whom it trusts. */
    async renew(link: NodeLink, ticket: Ticket): Promise<void> {
        const { pki } = this.fleet.identity;
        if (!pki) return;
        const renewed = await takeLeaves(pki, link.spec, this.goal.leaves);
        const driver = await link.driver();
        const config = this.amended(link, ticket, renewed.validity);
        await driver.writeTicket({ config, version: ticket.version, tls: renewed.files });

        if (!this.sighting.observed.nodes.some(({ id, running }) => id === link.spec.id && running)) return;
        const pem = renewed.files[TLS_FILES.server] ?? "";
        const isPickedUp = async (): Promise<boolean> =>
            !(await servesOtherThan(pem, await driver.reach("client"), pki));
        if (!(await until(isPickedUp, PICK_UP_MS, PICK_UP_POLL_MS)))
            throw new Error(`it still serves its old certificate after ${PICK_UP_MS / 1000} s`);
    }

    private fallbackOf({ spec }: NodeLink, { previous }: Ticket): TicketContent["fallback"] {
        const old = this.sighting.tickets.get(spec.id);
        if (!previous || !old) return undefined;
        const served = this.sighting.voters.has(spec.id);
        return (
            (served ? undefined : old.fallback) ?? {
                config: old.config,
                template: this.sighting.templates.get(spec.id),
            }
        );
    }

    private amended(link: NodeLink, ticket: Ticket, validity?: Validity): string {
        const old = this.present(link);
        return this.format({
            config: ticket.kind === "sealed" ? seal(old.config) : old.config,
            ticket,
            validity: validity ?? old.validity,
            fallback: ticket.previous && old.fallback,
        });
    }

    private present({ spec }: NodeLink): TicketFile {
        const file = this.sighting.tickets.get(spec.id);
        if (!file) throw new Error("its ticket is gone");
        return file;
    }

    private format(content: TicketContent): string {
        return formatTicket(content, this.peers(), this.fleet.identity);
    }

    private peers(): NodeSpec[] {
        const members = this.sighting.observed.quorum?.members.map(({ node }) => node);
        const wanted = this.goal.nodes.map(({ id }) => id);
        const specs = this.fleet.links.map(({ spec }) => spec);
        return specs.filter(({ id }) => wanted.includes(id) || (members?.includes(id) ?? true));
    }
}
