// Writes tickets and certificates to nodes.
import { until } from "../../base/until";
import type { TicketFiles } from "../../drivers/driver";
import { shakeHands, type Handshake } from "../../etcd/client/served-certificate";
import {
    foundingConfig,
    joiningConfig,
    seal,
    sealedConfig,
    TLS_FILES,
    TOKEN_KEY_FILE,
    trustFiles,
    withRevocationList,
} from "../../etcd/config/config";
import { withCreationDefaults, withDefaults } from "../../etcd/config/defaults";
import { signerOf, type LeafFiles, type Pki, type Validity } from "../../etcd/pki/pki";
import { hasFitCertificates } from "../../planner/facts/certificates";
import type { Ticket } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import type { Sighting } from "../observe/observe";
import { Fatal } from "../outcome";
import type { Fleet, NodeLink } from "../run/fleet";
import type { Job } from "../run/job";
import { formatTicket, type TicketContent, type TicketFile } from "../stored/ticket-file";
import { Leaves } from "./leaves";
import { revocationListFor } from "./revocation-list";

/** The longest that a platform takes to bring changed files to a running node. */
const PICK_UP_MS = 90_000;
const PICK_UP_POLL_MS = 100;

export class Tickets {
    constructor(
        private readonly fleet: Fleet,
        private readonly job: Job,
        private readonly sighting: Sighting,
        private readonly leaves = new Leaves(),
    ) {}

    /** Asks an outside signer before a step does what it could not finish without it. A node that `isReset` has no certificates. */
    async signAhead(link: NodeLink, { isReset }: { isReset: boolean }): Promise<void> {
        const { pki } = this.fleet.identity;
        if (!pki || !signerOf(pki).clientCa.signer || (!isReset && this.keptLeaves(pki, link))) return;
        await this.leaves.hold(pki, link.spec, this.job.spec.leaves);
    }

    async issue(link: NodeLink, ticket: Ticket): Promise<void> {
        const { identity } = this.fleet;
        const driver = await link.driver();
        const { version } = ticket;
        const { pki, passwords, tokenKey } = identity;
        const { layout } = driver;
        const settings = withCreationDefaults(withDefaults(this.job.spec.settings, version), identity, layout.tlsDir);
        const security = {
            tls: pki !== undefined,
            hasPasswords: passwords !== undefined,
            peerName: pki && signerOf(pki).peerName,
        };
        const member = { ...link.spec, ...security, layout, version, settings };
        const config = {
            founding: () => foundingConfig(member, identity.token),
            joining: () => joiningConfig(member, this.sighting.peerUrls),
            seeded: () => sealedConfig(member),
            sealed: () => sealedConfig(member),
        }[ticket.kind]();
        // A founder or a joiner has been reset since the observation.
        const kept = pki && ["sealed", "seeded"].includes(ticket.kind) ? this.keptLeaves(pki, link) : undefined;
        const { files, validity } = (pki && (kept ?? (await this.leavesFor(pki, link)))) ?? {};
        const tls =
            (pki ?? tokenKey)
                ? { ...(pki && trustFiles(pki)), ...files, ...(tokenKey && { [TOKEN_KEY_FILE]: tokenKey }) }
                : undefined;
        const content = { config, ticket, validity, fallback: this.fallbackOf(link, ticket), hasFingerprints: true };
        await this.write(link, content, { tls, isNew: true });
    }

    async amend(link: NodeLink, ticket: Ticket): Promise<void> {
        await this.write(link, this.amended(link, ticket));
    }

    async park(link: NodeLink): Promise<void> {
        await (await link.driver()).park();
        const inspection = this.sighting.inspections.get(link.spec.id);
        if (inspection) inspection.text = null;
    }

    async revert(link: NodeLink, ticket: Ticket): Promise<void> {
        const { fallback, validity, hasFingerprints } = this.currentFile(link);
        if (!fallback) throw new Error("its earlier configuration is gone");
        await (await link.driver()).prepare(ticket.version);
        const content = { config: seal(fallback.config), ticket, validity, hasFingerprints };
        await this.write(link, content, { template: fallback.template });
    }

    /** The CAs stay as they are on the node, or a restart by its supervisor would change whom it trusts. */
    async renew(link: NodeLink, ticket: Ticket): Promise<void> {
        const { pki } = this.fleet.identity;
        if (!pki) return;
        const renewed = await this.leavesFor(pki, link);
        await this.write(link, this.amended(link, ticket, renewed.validity), { tls: renewed.files });
        await this.requireServed(link, renewed.files[TLS_FILES.server] ?? "", pki);
    }

    /** A connection that is open keeps the old certificate, so only a new one shows whether clients can use this one. */
    private async requireServed(link: NodeLink, pem: string, pki: Pki): Promise<void> {
        const { running, fault } = this.sighting.observed.nodes.find(({ id }) => id === link.spec.id) ?? {};
        if (!running) return;
        let seen = { shows: "another" } as Handshake;
        const isSettled = async (): Promise<boolean> => {
            seen = await shakeHands(pem, await link.reach("client"), pki);
            // Where handshakes failed before, the old certificate may still be the cause.
            return seen.shows !== "another" && !(seen.shows === "failure" && fault?.kind === "certificate");
        };
        await until(isSettled, PICK_UP_MS, PICK_UP_POLL_MS);
        if (seen.shows === "this" || seen.shows === "silent") return;
        const reason = "reason" in seen ? seen.reason : `it still serves the old one after ${PICK_UP_MS / 1000} s`;
        throw new Fatal("unusable-certificate", `The new certificate of ${link.spec.name} cannot be used: ${reason}`);
    }

    /** A step can outlast the lock, so the write succeeds only in place of the ticket that this run has seen. */
    private async write(
        link: NodeLink,
        content: TicketContent,
        more: Pick<TicketFiles, "tls" | "isNew" | "template"> = {},
    ): Promise<void> {
        const { identity } = this.fleet;
        const { version, revoked } = content.ticket;
        const driver = await link.driver();
        const list = await revocationListFor(link.spec, driver, identity.pki, revoked);
        const config = list ? withRevocationList(content.config, list.path) : content.config;
        const text = formatTicket({ ...content, config }, this.peers(), identity);
        const inspection = this.sighting.inspections.get(link.spec.id);
        await driver.writeTicket({
            ...more,
            config: text,
            version,
            revocations: list?.content,
            replaces: inspection?.text,
        });
        if (inspection) inspection.text = text;
    }

    private leavesFor(pki: Pki, { spec }: NodeLink): Promise<LeafFiles> {
        return this.leaves.take(pki, spec, this.job.spec.leaves);
    }

    /** Set if the files on the node stay as they are. */
    private keptLeaves(pki: Pki, { spec: { id } }: NodeLink): Partial<LeafFiles> | undefined {
        const node = this.sighting.observed.nodes.find((other) => other.id === id);
        const isKept = signerOf(pki).clientCa.signer && node && hasFitCertificates(node, this.job.desired);
        return isKept ? { validity: this.sighting.inspections.get(id)?.file?.validity } : undefined;
    }

    private fallbackOf({ spec }: NodeLink, { previous }: Ticket): TicketContent["fallback"] {
        const { file: old, template } = this.sighting.inspections.get(spec.id) ?? {};
        if (!previous || !old) return undefined;
        return (this.sighting.voters.has(spec.id) ? undefined : old.fallback) ?? { config: old.config, template };
    }

    private amended(link: NodeLink, ticket: Ticket, validity?: Validity): TicketContent {
        const old = this.currentFile(link);
        return {
            config: ticket.kind === "sealed" ? seal(old.config) : old.config,
            ticket,
            validity: validity ?? old.validity,
            fallback: ticket.previous && old.fallback,
            hasFingerprints: old.hasFingerprints,
        };
    }

    private currentFile({ spec }: NodeLink): TicketFile {
        const file = this.sighting.inspections.get(spec.id)?.file;
        if (!file) throw new Error("its ticket is gone");
        return file;
    }

    private peers(): NodeSpec[] {
        const members = this.sighting.observed.quorum?.members.map(({ node }) => node);
        const wanted = this.job.desired.nodes;
        const specs = this.fleet.links.map(({ spec }) => spec);
        return specs.filter(({ id }) => wanted.includes(id) || (members?.includes(id) ?? true));
    }
}
