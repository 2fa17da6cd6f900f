// Keeps what etcd and the tickets say of a cluster up to date, for those who come to it without the state.
import { messageOf } from "../../base/errors";
import { digestOf } from "../../base/json";
import { isOverLimit } from "../../etcd/client/admin";
import { storedSpecOf, type StoredSpec } from "../../spec/stored-spec";
import { speaker } from "../context";
import type { Sighting } from "../observe/observe";
import type { Fleet } from "../run/fleet";
import type { Job } from "../run/job";
import { Records } from "../stored/records";
import { Tickets } from "./tickets";

export class SpecRecord {
    /** Of the spec that this run has stored, and the cluster that it is in. A restore begins another. */
    private begun: { clusterId: string; generation: number } | undefined;

    constructor(
        private readonly fleet: Fleet,
        private readonly job: Job,
    ) {}

    /**
     * Comes before each action, and tells the keepers that a run is at work. A failure must not hold up a repair, so the
     * next action tries again. With `isRequired` it is thrown, since a keeper would undo that action.
     */
    async begin(sighting: Sighting, isRequired: boolean): Promise<void> {
        const { clusterId = "" } = sighting;
        if (this.begun?.clusterId === clusterId) return;
        const generation = this.generationIn(sighting);
        const spec = this.specToBegin(sighting, generation);
        if (!spec) return;
        try {
            await this.recordsIn(sighting)
                ?.storeSpec(spec)
                .then(() => (this.begun = { clusterId, generation }));
        } catch (error) {
            if (isRequired && !isOverLimit(error)) throw error;
        }
    }

    /** The spec is marked last, so that a run which fails here is followed by another. */
    async end(sighting: Sighting): Promise<void> {
        const records = this.recordsIn(sighting);
        if (!records || this.job.desired.intent !== "converge") return;
        const { spec, status, context } = this.job;
        const { observed, stored, inspections } = sighting;
        try {
            for (const node of spec.nodes) {
                const isRecorded = stored?.spec && stored.nodes.some((other) => digestOf(other) === digestOf(node));
                if (!isRecorded) await records.record(node);
                const { ticket, maintenance } = observed.nodes.find(({ id }) => id === node.id) ?? {};
                if (ticket && !maintenance && inspections.get(node.id)?.file?.isOfOlderFormat)
                    await new Tickets(this.fleet, this.job, sighting).amend(this.fleet.link(node.id), ticket);
            }
            // After a reclaim, the proxies that this stack declares record themselves.
            if (status.epoch?.at(-1) !== spec.identity.claimant) await records.forgetProxies();
            if (!stored?.epoch) await records.storeEpoch([]);
            await records.storeSpec(storedSpecOf(spec, this.generationIn(sighting), true));
        } catch (error) {
            const warn = speaker(context, "warning");
            warn(`Could not store the cluster's description: ${messageOf(error)}. The next run tries again.`);
        }
    }

    private specToBegin({ stored }: Sighting, generation: number): StoredSpec | undefined {
        const { spec, desired } = this.job;
        if (desired.intent === "converge") return storedSpecOf(spec, generation, false);
        const last = desired.intent === "destroy" ? stored?.spec : undefined;
        return last && { ...last, generation, hasEnded: false, isTombstone: true };
    }

    private generationIn({ clusterId, stored }: Sighting): number {
        return this.begun && this.begun.clusterId === clusterId
            ? this.begun.generation
            : (stored?.spec?.generation ?? 0) + 1;
    }

    /** Undefined unless etcd takes writes. */
    private recordsIn({ observed: { quorum }, voters, clusterId = "" }: Sighting): Records | undefined {
        const [leader] = voters.values();
        const isWritable = leader && quorum?.alarms.length === 0;
        return isWritable ? new Records(leader.admin, clusterId, this.fleet.identity) : undefined;
    }
}
