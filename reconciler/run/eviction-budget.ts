import type { Desired } from "../../planner/desired";
import type { Member, Observed } from "../../planner/observed";
import type { Fleet } from "./fleet";

const votersOf = ({ quorum }: Observed): Member[] => quorum?.members.filter(({ isLearner }) => !isLearner) ?? [];

/** Tells a platform that evicts nodes how many voters to expect, so that it evicts none that the quorum needs. */
export class EvictionBudget {
    private isSettled = false;

    constructor(
        private readonly fleet: Fleet,
        private readonly desired: Desired,
    ) {}

    beforePromotion(observed: Observed): Promise<void> {
        return this.expect(votersOf(observed).length + 1);
    }

    /**
     * Two voters can spare none, and a third that was removed looks ready for a moment longer. Expecting a fourth holds
     * off all evictions. The removal goes on if that fails, since a destroy must not depend on the budget.
     */
    async beforeRemoval(observed: Observed, leaving: string): Promise<void> {
        const voters = votersOf(observed);
        if (voters.length === 3 && voters.some(({ node }) => node === leaving))
            await this.expect(4, this.desired.nodes[0] ?? leaving).catch(() => undefined);
    }

    /** At the end of a run. */
    async settle(observed: Observed): Promise<void> {
        if (this.isSettled || !observed.quorum) return;
        this.isSettled = true;
        await this.expect(votersOf(observed).length);
    }

    /** The wanted nodes all share one platform, so any of their drivers will do. */
    private async expect(voters: number, through = this.desired.nodes.at(0)): Promise<void> {
        // A keeper never changes the size, and has no right to change the budget.
        if (through && !this.desired.keeping) await (await this.fleet.link(through).driver()).expectVoters?.(voters);
    }
}
