import { expect, test } from "vitest";
import { strandedSince } from "../../../drivers/kubernetes/stranded";

const THEN = "2030-01-01T00:00:00Z";
const condition = (type: string, status: string, message?: string) => ({
    type,
    status,
    message,
    lastTransitionTime: THEN,
});
const placed = (ready: string, containers: string, more = {}) => ({
    spec: { nodeName: "a", ...more },
    status: { conditions: [condition("Ready", ready), condition("ContainersReady", containers)] },
});
const pending = (message: string) => ({
    spec: {},
    status: { conditions: [condition("PodScheduled", "False", message)] },
});
const ELSEWHERE = "2 node(s) didn't match PersistentVolume's node affinity";

test.for([
    ["serves", placed("True", "True"), false],
    ["fails its own probe", placed("False", "False"), false],
    ["waits for a readiness gate", placed("False", "True", { readinessGates: [{ conditionType: "lb" }] }), false],
    ["is on a silent host", placed("False", "True"), true],
    ["does not end", { ...placed("False", "False"), metadata: { deletionTimestamp: THEN } }, true],
    ["has a volume on a deleted host", pending(ELSEWHERE), true],
    ["has a volume on a full host", pending(`1 Insufficient memory, ${ELSEWHERE}`), false],
    ["fits no selector", pending("3 node(s) didn't match Pod's node affinity/selector"), false],
] as const)("a pod that %s", ([, pod, isStranded]) => {
    const since = strandedSince(pod as never, { status: { phase: "Bound" } }, Date.parse(THEN) + 60_000);
    expect(since).toBe(isStranded ? Date.parse(THEN) : undefined);
});
