// The `forceDelete` argument: which nodes need it, and what a preview says of it.
import { Diagnosis } from "../../base/diagnosis";
import { ADOPTED } from "../../drivers/adopted/driver";
import { whyUnreachable } from "../../planner/facts/guard";
import type { Observed } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";

/** The argument, as it is written in a program. */
export const forceDeleteArgument = (names: string[]): string =>
    `\`forceDelete: [${[...new Set(names)].map((name) => JSON.stringify(name)).join(", ")}]\``;

/** By name, why each of these nodes could not be reached. A disposable node goes with its resources, and is left out. */
export function unreachableAmong(nodes: NodeSpec[], observed: Observed): Map<string, string> {
    return new Map(
        observed.nodes.flatMap((node) => {
            const [spec, evidence] = [nodes.find(({ id }) => id === node.id), whyUnreachable(node)];
            return spec && !spec.disposable && evidence ? [[spec.name, evidence] as const] : [];
        }),
    );
}

/** What a preview says of the nodes that are to be deleted, and of the names in `forceDelete`. */
export function forceDeleteWarnings(
    observed: Observed,
    nodes: { leaving: NodeSpec[]; staying: NodeSpec[] },
    { argument, forceDeleted }: { argument: string[]; forceDeleted: readonly string[] },
): string[] {
    const lost = [...unreachableAmong(nodes.leaving, observed).keys()];
    const forced = lost.filter((name) => forceDeleted.includes(name));
    const blocking = lost.filter((name) => !forceDeleted.includes(name));
    const staying = nodes.staying.map(({ name }) => name).filter((name) => argument.includes(name));
    return [
        blocking.length > 0 &&
            `The run will change the cluster and then fail, because it cannot reach ${blocking.join(", ")} to erase the data there. ` +
                `If they are gone for good, add ${forceDeleteArgument([...argument, ...blocking])} to the Cluster.`,
        forced.length > 0 &&
            `Force-deleting ${forced.join(", ")}. They cannot be reached, so the cluster's data and their keys stay on their disks.`,
        staying.length > 0 &&
            `\`forceDelete\` names ${staying.join(", ")}, which the program still has, so this run keeps them. ` +
                "To delete a node, also take its host off the list, or name it in `replace`.",
    ].filter((line) => line !== false);
}

/** A restore or a recovery beside a live adopted member would leave two clusters that both take writes. */
export function refuseLiveAdopted({ nodes }: Observed, argument: string[]): void {
    const live = nodes
        .filter(({ adopted, health, version }) => adopted && (health !== "silent" || version))
        .map(({ name }) => name);
    if (!argument.includes(ADOPTED) || live.length === 0) return;
    throw new Diagnosis(
        "adopted-still-running",
        `\`forceDelete\` has "${ADOPTED}", which says that the adopted members are gone for good, but ${live.join(", ")} still answered. ` +
            `Take "${ADOPTED}" out of \`forceDelete\`. To remove those members, set \`adopt.retire\`.`,
    );
}
