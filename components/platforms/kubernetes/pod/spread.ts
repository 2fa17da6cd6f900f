// Where the scheduler should put a pod. Pulumi cannot know where the others are, so the rules speak of slots.
import type { types } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { LABELS, ZONE_LABEL } from "../../../../drivers/kubernetes/names";
import { SLOTS_IN_ROUND } from "../../../../planner/desired";
import type { KubernetesArgs } from "../args";

type Args = pulumi.Unwrap<Pick<KubernetesArgs, "spread" | "zones" | "affinity" | "topologySpreadConstraints">>;
type Affinity = NonNullable<Args["affinity"]>;
type Term = pulumi.Unwrap<types.input.core.v1.PodAffinityTerm>;
type Rules = NonNullable<Affinity["podAffinity"]>;

interface Place {
    name: string;
    tag: string;
    slot: number;
}

const HOST_LABEL = "kubernetes.io/hostname";
/** The predecessor weighs less than any other member, so that a replacement leaves a zone that has more than its share. */
const WEIGHTS = { host: 100, sameRound: 100, otherRound: 60, predecessor: 50 };

/** A pod avoids only the other slots' pods. If it avoided the pod that it replaces too, a replacement would need a spare host. */
export function affinityOf({ spread, zones, affinity = {} }: Args, { name, tag, slot }: Place): Affinity {
    const first = slot - (slot % SLOTS_IN_ROUND);
    const round = Array.from({ length: SLOTS_IN_ROUND }, (_, index) => first + index);
    const others = round.filter((other) => other !== slot);
    const host = { labelSelector: podsOf(tag, "NotIn", [slot]), topologyKey: HOST_LABEL };
    const sameRound = { labelSelector: podsOf(tag, "In", others), topologyKey: ZONE_LABEL };
    const otherRound = { labelSelector: podsOf(tag, "NotIn", round), topologyKey: ZONE_LABEL };
    const predecessor = {
        labelSelector: {
            matchLabels: { [LABELS.cluster]: tag, [LABELS.slot]: String(slot) },
            matchExpressions: [{ key: LABELS.node, operator: "NotIn", values: [name] }],
        },
        topologyKey: ZONE_LABEL,
    };
    const required = [...(spread === "required" ? [host] : []), ...(zones === "required" ? [sameRound] : [])];
    return {
        nodeAffinity: affinity.nodeAffinity,
        podAffinity: rulesOf([], [[WEIGHTS.predecessor, predecessor]], affinity.podAffinity),
        podAntiAffinity: rulesOf(
            required,
            [
                [WEIGHTS.host, host],
                [WEIGHTS.sameRound, sameRound],
                [WEIGHTS.otherRound, otherRound],
            ],
            affinity.podAntiAffinity,
        ),
    };
}

/** The label of the cluster's pods is random, so the user cannot write the selector. */
export function constraintsOf(args: Args, { tag }: Place): Args["topologySpreadConstraints"] {
    return args.topologySpreadConstraints?.map((constraint) => ({
        ...constraint,
        labelSelector: constraint.labelSelector ?? { matchLabels: { [LABELS.cluster]: tag } },
    }));
}

function podsOf(tag: string, operator: "In" | "NotIn", slots: number[]): Term["labelSelector"] {
    return {
        matchLabels: { [LABELS.cluster]: tag },
        matchExpressions: [{ key: LABELS.slot, operator, values: slots.map(String) }],
    };
}

function rulesOf(required: Term[], preferred: [weight: number, term: Term][], given: Rules = {}): Rules {
    const allRequired = [...required, ...(given.requiredDuringSchedulingIgnoredDuringExecution ?? [])];
    return {
        requiredDuringSchedulingIgnoredDuringExecution: allRequired.length > 0 ? allRequired : undefined,
        preferredDuringSchedulingIgnoredDuringExecution: [
            ...preferred.map(([weight, podAffinityTerm]) => ({ weight, podAffinityTerm })),
            ...(given.preferredDuringSchedulingIgnoredDuringExecution ?? []),
        ],
    };
}
