// Holds each action against the live cluster, while the process that takes it waits.
import { majority } from "../../../planner/view";
import type { Bed } from "../bed/bed";
import type { Node } from "../bed/nodes";
import { now, type Moment } from "../strikes";
import type { Harmed } from "./harmed";

const WATCHED = ["before stop", "before remove", "before promote", "after add-learner", "before erase"];

export class Watchdog {
    /** By the learner's id. */
    private readonly checkedAt = new Map<string, number>();

    constructor(
        private readonly bed: Bed,
        private readonly harmed: Harmed,
        private readonly operation: { isCreate: boolean; isRestore: boolean },
    ) {}

    async violationAt({ when, action, node: id, observedAt }: Moment) {
        const { harmed } = this;
        if (`${when} ${action}` === "after check-learner") this.checkedAt.set(id, now());
        const node = this.bed.nodes().find((candidate) => candidate.id === id);
        if (!node || !WATCHED.includes(`${when} ${action}`)) return undefined;

        if (action === "promote") {
            // etcd has no call that checks and promotes at once, and a learner that is cut off notices only later.
            const isFine = (await node.answers()) || harmed.isHarmedSince(this.checkedAt.get(id)!);
            return isFine ? undefined : `${id} was promoted while it was dead`;
        }
        const { voters } = (await harmed.membership()) ?? {};
        if (!voters) {
            // Until a create has finished, nobody has been given the cluster.
            const isLoss = action === "erase" && node.isMember && !this.operation.isCreate;
            return isLoss ? `the node of the member ${id} was deleted without a quorum` : undefined;
        }
        const voter = voters.find((member) => member.node?.id === id);
        if (!voter) return undefined;
        if (action === "add-learner") return `${id} was added as a voter`;
        if (action === "erase") return `the node of the voter ${id} was deleted`;

        // A restore stops every member.
        if (this.operation.isRestore || (action === "stop" && voters.length <= 2)) return undefined;
        const isUp = async (other?: Node) => harmed.impaired.every((each) => each.id !== other?.id) && other?.answers();
        const up = await Promise.all(voters.map((member) => isUp(member.node)));
        // No step can know of a fault that has come since it was chosen.
        if (!up[voters.indexOf(voter)] || harmed.isHarmedSince(observedAt)) return undefined;
        const others = up.filter(Boolean).length - 1;
        const needed = majority(voters.length - (action === "remove" ? 1 : 0));
        return others < needed ? `${action} of ${id} left ${others} of ${voters.length} voters` : undefined;
    }
}
