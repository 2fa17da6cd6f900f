import { ADOPTED } from "../drivers/adopted";
import type { NodeSpec } from "../drivers/driver";
import type { Goal } from "../reconciler/cluster";
import { isGivenUp, SKIP_BACKUP } from "../reconciler/overrides";
import type { MembershipInputs, MembershipState } from "./membership-state";

/** What Membership's inputs and its state ask of a run. A preview has nodes that are no more than an id. */
export function goalOf<Node extends Pick<NodeSpec, "id">>(
    owner: string,
    olds: MembershipState | undefined,
    { version, settings, options, data }: Pick<MembershipInputs, "version" | "settings" | "options" | "data">,
    nodes: Node[],
): Omit<Goal, "nodes"> & { nodes: Node[] } {
    const { slug, stack, backup, restore, recover, adopt } = data;
    return {
        ...options,
        nodes,
        version,
        settings,
        owner,
        backup,
        skipBackup: process.env[SKIP_BACKUP] === "true",
        origin: { slug, stack },
        upgradeFrom: olds?.version,
        restore,
        recover,
        spent: olds?.spent,
        hasAdopted: (olds?.hasAdopted ?? adopt !== undefined) && !isGivenUp(ADOPTED),
        retireAdopted: adopt?.retire,
    };
}
