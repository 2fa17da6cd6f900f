import type { Desired } from "../../planner/desired";
import type { History } from "../../planner/history";
import type { Observed, ObservedNode } from "../../planner/observed";
import type { World } from "./world";

/** How far each member has come, while there is no quorum. */
export class AppliedIndexes {
    /** An index only rises, so the last that was seen stands in for an answer that is late. */
    private readonly known = new Map<string, number>();
    private readonly filesRead = new Set<string>();

    constructor(
        private readonly world: World,
        private readonly desired: Desired,
    ) {}

    async complete(observed: Observed, history: History): Promise<Observed> {
        for (const { id, hasData } of observed.nodes) if (observed.quorum || hasData === false) this.forget(id);
        if (observed.quorum) return observed;
        const nodes = [];
        for (const node of observed.nodes) {
            const { id, hasData, appliedIndex } = node;
            if (appliedIndex !== undefined) this.known.set(id, appliedIndex);
            if (this.needsFile(node, history)) await this.readFile(id);
            nodes.push({ ...node, appliedIndex: hasData ? this.known.get(id) : undefined });
        }
        return { ...observed, nodes };
    }

    /** Reading a file can take a download, so it is done once, and only for members that will not be started. */
    private needsFile({ id, hasData, running, ticket }: ObservedNode, history: History): boolean {
        if (!hasData || running || ticket?.released || this.filesRead.has(id)) return false;
        const { intent, backup, ifKeysAtEnd } = this.desired;
        const needsSource = intent === "destroy" && (backup === true || ifKeysAtEnd === "save") && !history.backedUp;
        return needsSource || history.nodes[id]?.failure !== undefined;
    }

    /** The member may have gone on since it was last seen, and its database may lag behind what was seen. */
    private async readFile(id: string): Promise<void> {
        this.filesRead.add(id);
        const stored = await this.world.readAppliedIndex?.(id);
        if (stored !== undefined) this.known.set(id, Math.max(stored, this.known.get(id) ?? 0));
    }

    private forget(id: string): void {
        this.known.delete(id);
        this.filesRead.delete(id);
    }
}
