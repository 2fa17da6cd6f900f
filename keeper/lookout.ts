// A keeper's lasting connections to its cluster, and the stored spec that it has last read through them.
import { messageOf } from "../base/errors";
import { digestOf } from "../base/json";
import type { Connections } from "../drivers/connections";
import type { NodeEvent } from "../drivers/driver";
import { explain } from "../dynamic-providers/words/cures";
import type { Admin } from "../etcd/client/admin";
import { quotaOf, withDefaults } from "../etcd/config/defaults";
import { isAdminDue, type LeafOptions } from "../etcd/pki/pki";
import { isNearQuota } from "../planner/rules/upkeep/space";
import type { Observed } from "../planner/observed";
import type { Context } from "../reconciler/context";
import { expectedOf, observe, type Sighting } from "../reconciler/observe/observe";
import { askStatus, type Answer } from "../reconciler/observe/probe";
import { withStranded } from "../reconciler/observe/stranded";
import { Fleet } from "../reconciler/run/fleet";
import { Records, type Recorded } from "../reconciler/stored/records";
import type { KeeperKit } from "../spec/keeper-kit";
import type { NodeSpec } from "../spec/node-spec";
import { BLANK_ARGUMENTS, type Identity, type Spec } from "../spec/spec";
import type { Status } from "../spec/status";
import type { StoredSpec } from "../spec/stored-spec";

/** `Connections` is designed for short runs, and never drops its cached logins. So the keeper replaces it this often. */
const RECONNECT_MS = 10 * 60_000;

export class Lookout {
    spec: StoredSpec;
    /** As it was last read, for the time in which etcd serves no key. */
    pause: Recorded["pause"];
    private nodes: NodeSpec[];
    /** The options of the certificates to issue, and those of the last run that has ended. */
    private leaves: Record<"next" | "ended", LeafOptions>;
    private identity: Identity;
    private line: { context: Context; fleet: Fleet; since: number } | undefined;
    /** The voters that answered the last glance. */
    private voters: Admin[] = [];

    constructor(
        private readonly kit: KeeperKit,
        private readonly connect: () => Connections,
    ) {
        ({ spec: this.spec, nodes: this.nodes, identity: this.identity } = kit);
        this.leaves = { next: kit.spec.leaves, ended: kit.spec.leaves };
    }

    /** What the reconciler needs to heal towards the stored spec. */
    get job(): { spec: Spec; status: Status; context: Context } {
        const { slug, stack, version, settings, timeouts, authorities } = this.spec;
        const asked = { slug, stack, version, settings, timeouts, authorities, leaves: this.leaves.next };
        const nodes = this.spec.nodes.flatMap((id) => this.nodes.find((node) => node.id === id) ?? []);
        return {
            spec: { ...BLANK_ARGUMENTS, ...asked, identity: this.identity, owner: "", nodes },
            status: { ...this.kit.status, nodes: this.nodes },
            context: this.open().context,
        };
    }

    /** Asks only etcd, which costs the nodes nothing. Returns a text that changes when a `look` may find something new. */
    async glance(): Promise<string> {
        if (this.line && performance.now() - this.line.since > RECONNECT_MS) await this.close();
        const { fleet } = this.open();
        const answers = await Promise.all(this.nodes.map(({ id }) => askStatus(fleet.link(id))));
        this.voters = this.votersAmong(answers).map(({ admin }) => admin);
        const {
            spec,
            pause,
            maintenance,
            journal,
            keepers = [],
        } = (await this.ask((records) => records.read({ serializable: true }))) ?? {};
        const quota = quotaOf(withDefaults(this.spec.settings, this.spec.version));
        const members = answers.map((answer) => {
            const { memberId, isLearner, leaderId, alarms, size = 0, sizeInUse: inUse = 0 } = answer?.status ?? {};
            return [memberId, isLearner, leaderId !== undefined, alarms, isNearQuota({ size, inUse, quota })];
        });
        const backups = keepers.flatMap(({ backup }) => (backup && !backup.fault ? backup.since : []));
        return JSON.stringify([
            members,
            spec?.generation,
            spec?.hasEnded,
            pause,
            maintenance,
            journal?.attempts,
            backups,
        ]);
    }

    /** Inspects every node. */
    async look(): Promise<Sighting> {
        const { spec, status } = this.job;
        const { fleet } = this.open();
        const sighting = await observe(fleet, expectedOf(spec, status, this.spec.nodes));
        const { stored, observed, clusterId } = sighting;
        if (observed.quorum && stored?.spec && clusterId === status.clusterId) {
            // A fleet keeps the first description that it has of each node.
            const hasOtherNodes = JSON.stringify(stored.nodes) !== JSON.stringify(this.nodes);
            if (stored.nodes.length > 0) this.nodes = stored.nodes;
            [this.spec, this.pause] = [stored.spec, stored.pause];
            if (hasOtherNodes && stored.nodes.length > 0) return this.close().then(() => this.look());
        }
        this.chooseLeaves(observed);
        this.voters = clusterId === status.clusterId ? [...sighting.voters.values()].map(({ admin }) => admin) : [];
        return { ...sighting, observed: await withStranded(observed, fleet, this.kit.moveAfterMs) };
    }

    /** Tries each voter in turn. Undefined if none could do it. */
    async ask<Result>(use: (records: Records, voter: Admin) => Promise<Result>): Promise<Result | undefined> {
        for (const voter of this.voters) {
            const records = new Records(voter, this.kit.status.clusterId ?? "", this.identity);
            const answer = await use(records, voter).then(
                (result) => ({ result }),
                () => undefined,
            );
            if (answer) return answer.result;
        }
        return undefined;
    }

    /**
     * Lends a voter for a long read, on connections of its own, since the others are closed every few minutes. It spares
     * the leader if it can. `ended` is aborted once `use` has returned, or `signal` is aborted.
     */
    async withSource<Result>(
        signal: AbortSignal,
        use: (source: Admin, ended: AbortSignal) => Promise<Result>,
    ): Promise<Result> {
        const [{ fleet, context }, ending] = [this.connectAnew(), new AbortController()];
        const end = (): void => {
            ending.abort();
        };
        signal.addEventListener("abort", end);
        try {
            const leads = ({ status }: Answer): number => Number(status.leaderId === status.memberId);
            const answers = this.votersAmong(await Promise.all(fleet.links.map((link) => askStatus(link))));
            let fault = "no member has a leader";
            for (const { admin } of answers.sort((a, b) => leads(a) - leads(b))) {
                signal.throwIfAborted();
                const refusal = await admin.keys.revision().then(() => undefined, messageOf);
                if (refusal === undefined) return await use(admin, ending.signal);
                fault = `no member serves: ${refusal}`;
            }
            throw new Error(fault);
        } finally {
            signal.removeEventListener("abort", end);
            end();
            await fleet.close();
            context.connections.close();
        }
    }

    /** Without a node, the event is about the cluster, and goes on its first. */
    async post(event: NodeEvent, node = this.nodes[0]?.id): Promise<void> {
        const link = this.open().fleet.links.find(({ spec }) => spec.id === node);
        await (await link?.driver())?.postEvent?.(event);
    }

    /** An outside signer may give the package's own certificate a short life. */
    async renewLogin(): Promise<void> {
        const [signer, ...others] = this.identity.pki?.authorities ?? [];
        if (!signer || !isAdminDue(signer)) return;
        const { createAdmin } = await import("../etcd/pki/certificates.js");
        const admin = await createAdmin(signer.clientCa, this.spec.leaves.keyType);
        this.identity = { ...this.identity, pki: { authorities: [{ ...signer, admin }, ...others] } };
        await this.close();
    }

    async close(): Promise<void> {
        const { line } = this;
        [this.line, this.voters] = [undefined, []];
        await line?.fleet.close();
        line?.context.connections.close();
    }

    /** A run that has not ended may have failed on its new options, so a member that it has not reached keeps the old. */
    private chooseLeaves({ nodes }: Observed): void {
        const { leaves, hasEnded } = this.spec;
        const ended = hasEnded ? leaves : this.leaves.ended;
        const isDueOnOld = nodes.some(({ certificates, ticket }) => certificates && ticket?.leaves === digestOf(ended));
        this.leaves = { ended, next: isDueOnOld ? ended : leaves };
    }

    private open(): NonNullable<Lookout["line"]> {
        return (this.line ??= this.connectAnew());
    }

    private votersAmong(answers: (Answer | undefined)[]): Answer[] {
        return answers
            .filter((answer) => answer !== undefined)
            .filter(
                ({ status }) => status.clusterId === this.kit.status.clusterId && !status.isLearner && status.leaderId,
            );
    }

    private connectAnew(): NonNullable<Lookout["line"]> {
        const context = { connections: this.connect(), credentials: this.kit.credentials, explain };
        const fleet = new Fleet(this.identity, context);
        fleet.add(this.nodes);
        return { context, fleet, since: performance.now() };
    }
}
