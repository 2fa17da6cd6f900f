// What the faults have done to the members, and so what may still be asked of the package.
import { majority } from "../../../planner/view";
import type { Bed } from "../bed/bed";
import { membershipOf, type Node } from "../bed/nodes";
import { now, type Moment } from "../strikes";

export class Harmed {
    /** The ids of the nodes whose data is gone or damaged. */
    readonly lost = new Set<string>();
    /** Those of them that still have their files. */
    readonly damaged = new Set<string>();
    /** Those that a run has begun to remove. Their files may still say that they are members. */
    readonly removed = new Set<string>();
    /** One of at most two nodes with the data has lost it. */
    hasLostFounder = false;
    private readonly impairments = new Set<{ node: Node; lasts(): boolean }>();
    private striking = 0;
    private lastStrikeEnded = 0;
    /** The voters as last seen, and as each change since then may have left them. */
    private voterSets: string[][] = [];

    constructor(private readonly bed: Bed) {}

    /** They run, and cannot count towards a quorum. A node that was killed counts once it answers again. */
    get impaired() {
        return [...this.impairments].flatMap(({ node, lasts }) => (lasts() ? node : []));
    }

    get hasLostMajority() {
        const isShort = (voters: string[]) =>
            voters.filter((id) => !this.lost.has(id)).length < majority(voters.length);
        return this.hasLostFounder || this.voterSets.some(isShort);
    }

    isHarmedSince(time: number) {
        return this.striking > 0 || this.lastStrikeEnded >= time;
    }

    async during<Result>(strike: () => Promise<Result>) {
        this.striking++;
        try {
            return await strike();
        } finally {
            this.striking--;
            this.lastStrikeEnded = now();
        }
    }

    /** Returns how to end that. */
    impair(node: Node, lasts = () => true) {
        const impairment = { node, lasts };
        this.impairments.add(impairment);
        return () => void this.impairments.delete(impairment);
    }

    async membership() {
        const found = await membershipOf(this.bed, this.impaired);
        if (found) this.voterSets = [found.voters.map(({ id, node }) => node?.id ?? id)];
        return found;
    }

    follow({ when, step, action, node }: Moment) {
        // Afterwards too, since a fault in between has looked at the voters as they were.
        if (action === "promote" || action === "remove") this.followVote(action, node);
        if (when !== "before") return;
        if (action === "check-learner" || (step === "found" && action === "start")) this.lost.delete(node);
        if (action === "add-learner" || action === "check-learner") this.removed.delete(node);
        if (action === "remove") this.removed.add(node);
    }

    private followVote(action: "promote" | "remove", node: string) {
        const changed = this.voterSets.map((voters) =>
            voters.filter((id) => id !== node).concat(action === "promote" ? node : []),
        );
        this.voterSets = [...new Map([...this.voterSets, ...changed].map((set) => [String(set), set])).values()];
    }
}
