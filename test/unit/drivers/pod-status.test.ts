// The statuses and events that one node with no cgroups, no autoscaler and no provisioner cannot show.
import { expect, test } from "vitest";
import { judgePod } from "../../../drivers/kubernetes/placing";
import { exitedOnEmptyDisk, isStuckEnding } from "../../../drivers/kubernetes/pod-status";

const NOW = Date.parse("2030-01-01T00:10:00Z");
const metadata = { creationTimestamp: "2030-01-01T00:09:00Z" };

/** An event is its reason, and may go on with a colon and its message. */
const judge = (pod: object, ...events: string[]) =>
    judgePod(pod, NOW, async () =>
        events.map((event) => {
            const [, reason, message] = /^(\w+)(?:: (.*))?$/.exec(event)!;
            return { reason, message, involvedObject: {}, metadata: {} };
        }),
    );
const container = (status: object, ...others: object[]) => ({
    metadata,
    spec: { nodeName: "n" },
    status: { phase: "Pending", containerStatuses: [{ name: "etcd", ...status }, ...others] },
});
const waiting = (reason: string, message = "") => container({ state: { waiting: { reason, message } } });
const UNSCHEDULED = {
    metadata,
    status: { conditions: [{ type: "PodScheduled", reason: "Unschedulable", message: "0/3 nodes." }] },
};

test("a status tells of a kill for memory, until etcd runs again", async () => {
    const lastState = { terminated: { reason: "OOMKilled", exitCode: 137 } };
    const { problem } = await judge(container({ lastState, state: { waiting: { reason: "CrashLoopBackOff" } } }));
    expect(problem?.reason).toContain("`resources.limits`");
    expect(await judge(container({ lastState, state: { running: {} } }))).toEqual({});
});

test.for<[string, object, ...string[]]>([
    ["its pod cannot be scheduled: 0/3 nodes", UNSCHEDULED],
    ["a host is on its way: 0->1", UNSCHEDULED, "NotTriggerScaleUp: 1 max size", "TriggeredScaleUp: 0->1"],
    ["a host is on its way", UNSCHEDULED, "Nominated"],
    ["in backoff", UNSCHEDULED, "NotTriggerScaleUp: 1 in backoff after failed scale-up"],
    ["its claim has no volume: throttled", UNSCHEDULED, "Provisioning", "ProvisioningFailed: throttled"],
    ["429", waiting("ErrImagePull", "429 Too Many Requests")],
    ["no such host", waiting("ImagePullBackOff", "dial tcp: lookup gcr.io: no such host")],
    ["timed out", waiting("CreateContainerConfigError", "failed to sync secret cache: timed out")],
    ["its pod is starting on n: Multi-Attach", waiting("ContainerCreating"), "FailedAttachVolume: Multi-Attach"],
])("a pod is being placed while it can mend: %s", async ([words, pod, ...events]) => {
    const { problem, placing } = await judge(pod, ...events);
    expect({ problem, placing }).toEqual({ placing: { reason: expect.stringContaining(words), forMs: 60_000 } });
});

test.for<[string, object, ...string[]]>([
    ["the autoscaler adds no host", UNSCHEDULED, "NotTriggerScaleUp: 2 node(s) didn't match Pod's node affinity"],
    ["Set `storage.className`", UNSCHEDULED, 'ProvisioningFailed: storageclass.storage.k8s.io "fats" not found'],
    ["not found", waiting("ErrImagePull", "failed to resolve reference: gcr.io/etcd:v9: not found")],
    ["InvalidImageName", waiting("InvalidImageName")],
    ["run as root", waiting("CreateContainerConfigError", "container has runAsNonRoot and image will run as root")],
])("a pod fails at once if it cannot mend: %s", async ([words, pod, ...events]) => {
    expect(await judge(pod, ...events)).toEqual({ problem: { reason: expect.stringContaining(words), lasting: true } });
});

test("a young pod is not held up, whatever its events say", async () => {
    const young = { ...UNSCHEDULED, metadata: { creationTimestamp: "2030-01-01T00:09:55Z" } };
    expect(await judge(young, "NotTriggerScaleUp")).toMatchObject({ placing: { forMs: 5000 }, isHeldUp: false });
});

test("a pod whose host is on its way is held up, so that a corrected template need not wait for that host", async () => {
    expect(await judge(UNSCHEDULED, "TriggeredScaleUp: 0->1")).toMatchObject({ isHeldUp: true });
});

test("etcd counts as running beside a sidecar that cannot start", async () => {
    const sidecar = { name: "mesh", state: { waiting: { reason: "InvalidImageName" } } };
    expect(await judge(container({ state: { running: {} } }, sidecar))).toEqual({});
});

test("a status proves an empty disk only while etcd has not started since", () => {
    const terminated = { exitCode: 1, message: "cannot fetch cluster info from peer urls" };
    const exited = (status: object) => exitedOnEmptyDisk(container(status) as object);
    expect(exited({ state: { terminated } })).toBe(true);
    expect(exited({ state: { running: {} }, lastState: { terminated } })).toBe(false);
});

test("a pod that outlives its grace period shows a host that is down", () => {
    const ending = (deletionTimestamp: string) => ({ metadata: { deletionTimestamp: new Date(deletionTimestamp) } });
    expect(isStuckEnding(ending("2030-01-01T00:09:00Z"), NOW)).toBe(true);
    expect(isStuckEnding(ending("2030-01-01T00:10:20Z"), NOW)).toBe(false);
});
