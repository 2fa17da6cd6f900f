// What Membership takes from a kit, in place of the state that was lost.
import type { Credentials } from "../../drivers/driver";
import { isRecord } from "../../spec/checks";
import type { Kit } from "../../spec/kit";
import type { Json, NodeSpec } from "../../spec/node-spec";
import type { Status } from "../../spec/status";
import type { Reclaimed } from "./request";
import type { Identity } from "../../spec/spec";
import type { Survey } from "../../reconciler/survey";

/** Membership's `reclaim` input. It is never stored among its outputs. */
export interface Handover extends Reclaimed {
    kit: Kit;
    /** The nodes stay as they are. Otherwise the members move to new ones. */
    isInPlace: boolean;
}

export const membersIn = ({ nodes }: Handover): NodeSpec[] => nodes.filter(({ role }) => role === undefined);

/** The status that the kit's stack had, with the nodes that were found from it. */
export function statusFrom(handover: Handover, replace: string[] = []): Status {
    const { status, spec } = handover.kit;
    const nodes = [...membersIn(handover), ...spec.nodes];
    // In place, a node that is unwanted is one that the user has taken out of the program.
    const moving = handover.isInPlace ? [] : handover.isPending ? membersIn(handover) : nodes;
    return { ...status, nodes, formerNodes: moving.flatMap(({ id, name }) => (replace.includes(name) ? [] : id)) };
}

/** The old nodes' logins. A kit's login to AWS has most likely expired, so the program's takes its place. */
export function loginsFrom({ kit }: Handover, own: Credentials = {}): Credentials {
    const environmentOf = (login: Json | undefined): Json | undefined =>
        isRecord(login) ? login.environment : undefined;
    const environment = Object.values(own).map(environmentOf).find(Boolean);
    const entries = Object.entries(kit.credentials).map(([key, login]): [string, Json] => [
        key,
        environment && isRecord(login) && environmentOf(login) ? { ...login, environment } : login,
    ]);
    return Object.fromEntries(entries);
}

/** The cluster may have changed hands since the kit was saved. */
export function announcement({ kit, isInPlace }: Handover, found: Survey | undefined): string {
    const { clusterId = kit.status.clusterId } = found ?? {};
    const stack = found?.stored?.spec?.stack ?? kit.spec.stack ?? "of the kit";
    const how = isInPlace ? "Its members stay as they are" : "Its members move to new nodes, one at a time";
    return `Reclaiming the cluster ${clusterId ?? ""} from the stack ${stack}, which can then no longer change it. ${how}.`;
}

/** What the earlier stack made, and this one cannot delete. Undefined if there is nothing. */
export function leftovers({ kit, nodes, isInPlace }: Handover, own: Identity | undefined): string | undefined {
    // A kit that was saved from this stack, or from a later one, lists resources that are in use.
    const isEarlier =
        !own || ![undefined, kit.spec.identity.claimant, ...(kit.status.epoch ?? [])].includes(own.claimant);
    if (isInPlace || !isEarlier) return undefined;
    const isOnPods = kit.tag !== undefined;
    const lines = kit.resources.flatMap(({ type, id }) => {
        const kind = type.slice(type.lastIndexOf(":") + 1);
        // The driver creates a member's claim, and Kubernetes keeps it when the StatefulSet goes.
        const hasClaim = kind === "StatefulSet" && kit.spec.nodes.some((node) => node.id === id);
        return [`${kind} ${id}`, ...(hasClaim ? [`PersistentVolumeClaim ${id.replace("/", "/data-")}-0`] : [])];
    });
    const newer = nodes.filter(({ id }) => !kit.resources.some((resource) => resource.id === id));
    return [
        "The earlier stack's resources stay, and its `endpoint` works for as long as `reclaim` is in the program. " +
            "Move your clients to the new `endpoint`, take `reclaim` out, and run `pulumi up`. Then delete these:",
        ...lines.map((line) => `  ${line}`),
        ...newer.map(({ id }) => `  the node ${id}, with its ${isOnPods ? "Service and its claim" : "volume"}`),
        ...(isOnPods
            ? ["Delete the PodDisruptionBudget once the members have moved, since no pod with two can be evicted."]
            : []),
    ].join("\n");
}
