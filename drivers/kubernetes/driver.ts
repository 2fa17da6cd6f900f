import { randomUUID } from "node:crypto";
import type { V1PersistentVolumeClaim, V1Pod } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { answersOnMetricsPort } from "../../etcd/metrics/port";
import type { NodeLayout } from "../../etcd/config/config";
import type { Json, NodeSpec } from "../../spec/node-spec";
import { REVOCATION_FILE, tlsStateOf } from "../tls-files";
import type { Driver, LogRequest, NodeEvent, NodeState, TicketFiles } from "../driver";
import { TicketChanged } from "../errors";
import type { Pool } from "../pool";
import { requireErasable, requireReplaceable } from "../replacing";
import type { Tunnel } from "../tunnel";
import { hasStatus } from "./client/api";
import { connect, type KubernetesCredentials } from "./client/connect";
import { driftOfSet, hasCopy, keepCopy, needsCopy, putSpecBack } from "./declared";
import { FilesPod } from "./helpers/files-pod";
import { locationOf } from "./location";
import { ANNOTATIONS, CONFIG_KEY, MOUNTS, PORTS } from "./names";
import { NodeObjects, POLL_MS, waitUntil, type Objects } from "./objects";
import { createPlaceholder, removePlaceholder } from "./helpers/placeholder";
import { judgePod, oneLine, type Verdict } from "./placing";
import { exitedOnEmptyDisk, hasStarted, isReady, isStuckEnding, lastExit, timeOfEvent } from "./pod-status";
import { dialMsOf, letsTimeOut, portForward } from "./client/port-forward";
import { awaitNewestTemplate, goBackTo, heldAtOf, isHeldAt, revisionOf } from "./revisions";
import { dataFolderIn, editedFlagsOf, flagData, secretData, ticketIn } from "./secret";
import { abandon, strandedSince } from "./stranded";
import {
    annotate,
    createClaim,
    dataFolderOf,
    isUsable,
    newDataFolder,
    resize,
    setAsideOn,
    withoutSetAside,
    withSetAside,
} from "./volume";
import { isOutdated, differsFromSpec, isHeldAtBadTemplate } from "./outdated";

export type KubernetesOptions = Record<"namespace" | "revision" | "size" | "budget" | "helperImage", string> & {
    retain: boolean;
    /** A node that an earlier release described has none. */
    helperResources?: Json;
};

const EVENTS_SHOWN = 4;
/** Not 0, with which Kubernetes would forget the pod before its process has ended. */
const FROZEN_GRACE_SECONDS = 1;
/** One timeout may only mean a slow link. */
const FROZEN_TIMEOUTS = 3;

export async function createDriver(node: NodeSpec, credentials: Json | undefined, pool: Pool): Promise<Driver> {
    if (!credentials) throw new Error("the stack has no kubeconfig for it");
    const options = node.options as KubernetesOptions;
    return new KubernetesDriver(
        new NodeObjects(await connect(credentials as KubernetesCredentials, pool), options.namespace, node.name),
        options,
        pool,
    );
}

/** A node that is a StatefulSet of one pod or none. Its ticket is a Secret. */
class KubernetesDriver implements Driver {
    readonly pollMs = POLL_MS;
    readonly takesRevocations = true;
    readonly layout: NodeLayout = {
        dataDir: newDataFolder(),
        tlsDir: MOUNTS.ticket,
        listen: {
            client: `0.0.0.0:${PORTS.client}`,
            peer: `0.0.0.0:${PORTS.peer}`,
            metrics: `0.0.0.0:${PORTS.metrics}`,
        },
    };
    readonly logLocation: string;
    private readonly tunnels = new Map<string, Tunnel>();
    /** A volume claim that etcd has run on, and that still needs its annotation, since `inspect` must not write. */
    private unmarked: V1PersistentVolumeClaim | undefined;
    private startedAt: number | undefined;
    private hasNewConfig = false;
    private wasReady = false;
    /** This driver has made the node's volume claim and its placeholder, and has not started the node since. */
    private isReserved = false;

    constructor(
        private readonly objects: NodeObjects,
        private readonly options: KubernetesOptions,
        private readonly pool: Pool,
    ) {
        this.logLocation = `\`kubectl logs -n ${objects.namespace} ${objects.podName}\``;
    }

    get dialMs(): number {
        return dialMsOf(this.objects.api);
    }

    async prepare(): Promise<string[]> {
        const [pvc] = await Promise.all([this.objects.get("pvc"), this.copySet()]);
        const warning = await resize(this.objects, pvc, this.options.size);
        return warning ? [warning] : [];
    }

    async inspect(): Promise<NodeState> {
        const { objects } = this;
        const [set, pod, pvc, secret] = await Promise.all([
            objects.get("set"),
            objects.get("pod"),
            objects.get("pvc"),
            objects.get("secret"),
        ]);
        if (pod && isStuckEnding(pod, objects.api.now())) {
            throw new Error(
                `the pod ${objects.podName} does not end, so its host ${pod.spec?.nodeName ?? ""} may be down`,
            );
        }
        this.wasReady = pod !== undefined && isReady(pod);
        const ticket = ticketIn(secret);
        this.layout.dataDir = dataFolderOf(pvc) ?? dataFolderIn(ticket) ?? this.layout.dataDir;

        const { problem, placing } = await this.judge({ set, pod, pvc, secret });
        const isExpected = Boolean(set?.spec?.replicas) && this.startedAt !== undefined;
        const running = !problem && (pod !== undefined || isExpected);
        const hasEditedFlags = Object.keys(editedFlagsOf(secret)).length > 0;
        const files = Object.entries(secret?.data ?? {}).map(
            ([name, data]) => [name, Buffer.from(data, "base64")] as const,
        );
        return {
            running,
            hasData: await this.hasData(pod, pvc),
            ticket,
            claim: set?.metadata?.annotations?.[ANNOTATIONS.runClaim],
            setAside: setAsideOn(pvc, this.layout.dataDir),
            problem,
            placing,
            location: await locationOf(pod, objects.api, this.pool),
            outdated: pod !== undefined && (hasEditedFlags || isOutdated(pod, secret, this.options.revision)),
            hasUntriedTemplate:
                !heldAtOf(secret) && differsFromSpec(set?.spec?.template ?? {}, secret, this.options.revision),
            template: revisionOf(pod) ?? set?.status?.currentRevision,
            inService: this.wasReady,
            drift: [
                ...(set ? driftOfSet(set, secret) : []),
                ...(hasEditedFlags ? ["the flags in its Secret were edited"] : []),
            ],
            ...tlsStateOf(files),
        };
    }

    async repair(): Promise<void> {
        const { objects } = this;
        const [set, secret] = await Promise.all([objects.requireSet(), objects.get("secret")]);
        // Restore the spec before scaling down, since an edited retention policy could make Kubernetes delete the volumes.
        const wasEdited = await putSpecBack(objects, secret);
        if ((set.spec?.replicas ?? 0) > 1) await objects.patch("set", { spec: { replicas: 1 } });
        const data = editedFlagsOf(secret);
        if (Object.keys(data).length > 0) await objects.patch("secret", { data });
        // An admission controller may have changed what was put back. That is then how the StatefulSet should be.
        await this.copySet(wasEdited);
    }

    async readTicket(): Promise<string | undefined> {
        return ticketIn(await this.objects.get("secret"));
    }

    async writeTicket(ticket: TicketFiles): Promise<void> {
        const { config, flags = {}, version, tls, revocations, isNew, template } = ticket;
        const { objects } = this;
        const files = { ...tls, ...(revocations && { [REVOCATION_FILE]: revocations }), [CONFIG_KEY]: config };
        const data = { ...flagData(flags), ...secretData(files) };
        const annotations = { [ANNOTATIONS.version]: version, [ANNOTATIONS.heldAt]: isNew ? "" : template };
        await objects.atomically("secret", async (secret) => {
            requireReplaceable(ticketIn(secret), ticket);
            await this.markSeenData();
            if (!secret) return objects.createSecret({ metadata: { annotations }, data });
            const metadata = { annotations, resourceVersion: secret.metadata?.resourceVersion };
            if (!(await objects.patch("secret", { metadata, data }))) throw new TicketChanged();
        });
        this.hasNewConfig ||= isNew === true || template !== undefined;
        // Touch the pod, or the kubelet may take up to 90 s to deliver the new files.
        await objects.patch("pod", { metadata: touched() });
    }

    /** Stored on the StatefulSet, which exists even without a ticket. Its annotations do not propagate to the pod. */
    swapClaim(expected: string | undefined, next: string | undefined): Promise<boolean> {
        const { objects } = this;
        return objects.atomically("set", async (set) => {
            const resourceVersion = set?.metadata?.resourceVersion;
            const present = set?.metadata?.annotations?.[ANNOTATIONS.runClaim];
            if (present === next || present !== expected) return present === next;
            return objects.patch("set", {
                metadata: { resourceVersion, annotations: { [ANNOTATIONS.runClaim]: next ?? null } },
            });
        });
    }

    async reserve(): Promise<void> {
        const { objects } = this;
        // One that a killed run has left may take up the quota that the node ahead of it needs.
        await removePlaceholder(objects);
        const [set, pvc] = await Promise.all([objects.requireSet(), objects.get("pvc")]);
        if (pvc || set.spec?.replicas) return;
        await createClaim(objects, set, this.options.size);
        this.isReserved = true;
        await createPlaceholder(objects, set);
    }

    /** The volume stays. Deleting its claim could use up a volume that a person has provided. */
    async cancelReservation(): Promise<void> {
        if (!this.isReserved) return;
        await removePlaceholder(this.objects);
        this.isReserved = false;
    }

    async start(): Promise<void> {
        const { objects } = this;
        // A StatefulSet adopts its newest template only at 0 replicas. A deleted pod would come back with its old one.
        const secret = await objects.get("secret");
        const heldAt = heldAtOf(secret);
        const mustGoBack = heldAt !== undefined && !(await isHeldAt(objects, heldAt));
        if (this.hasNewConfig || mustGoBack || (await isHeldAtBadTemplate(objects, secret))) await this.stop();
        if (!hasCopy(secret) || heldAt) await this.copySet();
        const [set, pod, pvc] = await Promise.all([objects.requireSet(), objects.get("pod"), objects.get("pvc")]);
        if (!set.spec?.replicas) await awaitNewestTemplate(objects);
        else if (pod && (await this.hasFailed({ set, pod, pvc, secret }))) {
            // Delete the failed pod, since a new one starts without waiting for a back-off.
            await objects.delete("pod", { preconditions: { uid: pod.metadata?.uid } });
        }
        if (!pvc && set.spec?.volumeClaimTemplates?.length) await createClaim(objects, set, this.options.size);
        this.startedAt = objects.api.now();
        this.hasNewConfig = false;
        const wasSwapped = heldAt !== undefined && !set.spec?.replicas && (await goBackTo(objects, heldAt));
        await objects.patch("set", { metadata: touched(), spec: { replicas: 1 } });
        if (wasSwapped) await this.repair();
    }

    async stop(): Promise<void> {
        const { objects } = this;
        // A helper pod that a killed run has left would tie the volume to this host.
        const [pod] = await Promise.all([objects.get("pod"), this.files().remove(), removePlaceholder(objects)]);
        this.isReserved = false;
        // The kubelet does not wake a frozen process, and would wait out the whole grace period before it kills it.
        if (pod && (await this.isFrozen(pod))) {
            await objects.delete("pod", { gracePeriodSeconds: FROZEN_GRACE_SECONDS });
        }
        // An edit may have told Kubernetes to delete the volume along with the pod.
        const persistentVolumeClaimRetentionPolicy = { whenScaled: "Retain" };
        await objects.patch("set", { spec: { replicas: 0, persistentVolumeClaimRetentionPolicy } });
        await waitUntil(`the pod ${objects.podName} has ended`, async () => {
            // Read the StatefulSet first. Once its controller has seen 0 replicas, no pod can appear after our check.
            const set = await objects.get("set");
            if (set && set.status?.observedGeneration !== set.metadata?.generation) return false;
            return (await objects.get("pod")) === undefined;
        });
    }

    async park(): Promise<void> {
        const { objects } = this;
        // A reserved node is still parked, and its volume may be on its way.
        if (this.isReserved && !(await objects.get("secret")) && !(await objects.get("pod"))) return;
        await this.stop();
        const pvc = await objects.get("pvc");
        // A claim that never got a volume may ask for a size that the user has since corrected.
        const isUnbound = pvc !== undefined && !pvc.spec?.volumeName;
        if (isUnbound)
            await objects.delete("pvc", { preconditions: { resourceVersion: pvc.metadata?.resourceVersion } });
        if (isUnbound || pvc?.metadata?.deletionTimestamp) {
            await waitUntil("its deleted claim has gone", async () => (await objects.get("pvc")) === undefined);
        } else if (pvc) {
            // A learner that crashed has written to the folder in its ticket, though it was never seen to run.
            const left = dataFolderOf(pvc) ?? dataFolderIn(await this.readTicket());
            await annotate(objects, pvc, { [ANNOTATIONS.data]: null, ...withSetAside(pvc, left) });
        }
        await objects.delete("secret");
        this.unmarked = undefined;
        this.layout.dataDir = newDataFolder();
    }

    async plant(folder: string): Promise<void> {
        const { objects } = this;
        const pvc = await objects.get("pvc");
        if (pvc?.metadata?.deletionTimestamp) await this.park();
        await createClaim(objects, await objects.requireSet(), this.options.size);
        const seed = newDataFolder();
        await this.files().plant(folder, seed, pvc?.metadata?.annotations?.[ANNOTATIONS.seed]);
        await objects.patch("pvc", { metadata: { annotations: { [ANNOTATIONS.seed]: seed } } });
    }

    async activate(): Promise<void> {
        const pvc = await this.objects.get("pvc");
        const seed = pvc?.metadata?.annotations?.[ANNOTATIONS.seed];
        if (!pvc || !seed) return;
        const swapped = { [ANNOTATIONS.data]: seed, [ANNOTATIONS.seed]: null };
        await annotate(this.objects, pvc, { ...swapped, ...withSetAside(pvc, dataFolderOf(pvc)) });
        this.unmarked = undefined;
        this.layout.dataDir = seed;
    }

    async fetchDatabase(scratch: string): Promise<string> {
        await this.files().fetch(`${this.layout.dataDir}/member/snap/db`, scratch);
        return scratch;
    }

    async prune(name: string): Promise<void> {
        const pvc = await this.objects.get("pvc");
        const listed = setAsideOn(pvc, dataFolderOf(pvc) ?? this.layout.dataDir);
        if (!pvc || !listed.some((folder) => folder.name === name)) return;
        await this.files().deleteFolder(`${MOUNTS.data}/${name}`);
        await annotate(this.objects, pvc, withoutSetAside(pvc, name));
    }

    async erase(ticket?: string | null): Promise<void> {
        const { objects } = this;
        requireErasable(await this.readTicket(), ticket);
        await this.files().remove();
        const pod = await objects.get("pod");
        // The pod's host is down. The node is no longer a member, so it does no harm if the process survives there.
        if (pod && isStuckEnding(pod, objects.api.now())) await objects.delete("pod", { gracePeriodSeconds: 0 });
        await this.stop();
        if (!this.options.retain) await objects.delete("pvc");
        await objects.patch("set", { metadata: { annotations: { [ANNOTATIONS.runClaim]: null } } });
        await objects.delete("secret");
    }

    async expectVoters(count: number): Promise<void> {
        // Allow one eviction at a time, and none if that would lose the quorum.
        const minAvailable = count <= 2 ? count : count - 1;
        const { namespace, budget } = this.options;
        await this.objects.api.patch(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets/${budget}`, {
            spec: { minAvailable },
        });
    }

    async strandedForMs(): Promise<number | undefined> {
        const { objects } = this;
        const [pod, pvc] = await Promise.all([objects.get("pod"), objects.get("pvc")]);
        // Moving the node would delete its volume claim, which `retain` forbids.
        const since = this.options.retain ? undefined : strandedSince(pod, pvc, objects.api.now());
        return since === undefined ? undefined : objects.api.now() - since;
    }

    abandon(): Promise<void> {
        return abandon(this.objects);
    }

    postEvent(event: NodeEvent): Promise<void> {
        return this.objects.postEvent(event);
    }

    async readLog(): Promise<string> {
        const { objects } = this;
        const [set, pod, pvc] = await Promise.all([objects.get("set"), objects.get("pod"), objects.get("pvc")]);
        const log = await objects.log().catch(() => (pod && lastExit(pod)?.message) ?? "");
        const warnings = (await objects.eventsOf(pod ?? set, pvc)).filter(({ type }) => type === "Warning");
        const events = warnings.map(({ reason = "", message }) => `event ${reason}: ${oneLine(message)}`);
        return [log, ...events.slice(-EVENTS_SHOWN)].join("\n");
    }

    streamLog(request: LogRequest): Promise<void> {
        return this.objects.streamLog(request);
    }

    reach(listener: "client" | "metrics"): Promise<string> {
        const { api, namespace, podName } = this.objects;
        const tunnel =
            this.tunnels.get(listener) ?? portForward(api, { namespace, pod: podName, port: PORTS[listener] });
        this.tunnels.set(listener, tunnel);
        return tunnel.address;
    }

    /** Forwarding also fails to a pod that is starting or has just gone, and that is no fault of the route. */
    whyUnreached(): unknown {
        const failure = this.tunnels.get("client")?.failure;
        return this.wasReady && !hasStatus(failure, 404) ? failure : undefined;
    }

    close(): void {
        for (const tunnel of this.tunnels.values()) tunnel.close();
    }

    private files(): FilesPod {
        return new FilesPod(this.objects, this.options.helperImage, this.options.helperResources);
    }

    /** Keeps a copy of the StatefulSet if Pulumi has written it since the last one, or `always`. A parked node gets it at its start. */
    private async copySet(always = false): Promise<void> {
        const { objects } = this;
        const secret = await objects.get("secret");
        if (!secret) return;
        await waitUntil("Kubernetes has taken up its StatefulSet", async () => {
            const set = await objects.get("set");
            if (!set || !(always || needsCopy(set, secret))) return true;
            if (set.status?.observedGeneration !== set.metadata?.generation) return false;
            await keepCopy(objects, set, secret);
            return true;
        });
    }

    private async isFrozen(pod: V1Pod): Promise<boolean> {
        if (!hasStarted(pod) || pod.metadata?.deletionTimestamp) return false;
        const address = await this.reach("metrics");
        for (let tries = 0; tries < FROZEN_TIMEOUTS; tries++)
            if (!(await letsTimeOut(address, this.dialMs))) return false;
        return true;
    }

    private async markSeenData(): Promise<void> {
        const { objects, unmarked } = this;
        if (!unmarked) return;
        // If Kubernetes recreated the claim, it has the node's original size.
        await resize(objects, unmarked, this.options.size);
        await annotate(objects, unmarked, { [ANNOTATIONS.data]: this.layout.dataDir });
        this.unmarked = undefined;
    }

    private async judge({ set, pod, pvc, secret }: Partial<Objects>): Promise<Verdict> {
        const { objects, startedAt } = this;
        if (pod) {
            const verdict = await judgePod(pod, objects.api.now(), () => objects.eventsOf(pod, pvc));
            const hasLostClaim = Boolean(set?.spec?.volumeClaimTemplates?.length) && !isUsable(pvc);
            // Waiting is no use if the pod's claim is gone, or if the program now asks for another pod.
            const isInVain = verdict.isHeldUp && (hasLostClaim || this.wouldRestartDifferently({ set, pod, secret }));
            return isInVain ? { problem: { reason: verdict.placing?.reason ?? "", lasting: true } } : verdict;
        }
        if (!set?.spec?.replicas || startedAt === undefined) return {};
        // Event times are in whole seconds.
        const last = (await objects.eventsOf(set)).findLast((event) => timeOfEvent(event) >= startedAt - 1000);
        const isRefused = last?.reason === "FailedCreate" && /forbidden|invalid|denied/i.test(last.message ?? "");
        const reason = `Kubernetes refuses its pod: ${last?.message ?? ""}`;
        return isRefused ? { problem: { reason, lasting: true } } : {};
    }

    /**
     * Whether to delete the pod and try again. An unscheduled pod is kept, so that it stays in the scheduler's queue
     * and the autoscaler still sees it.
     */
    private async hasFailed(found: Partial<Objects>): Promise<boolean> {
        const { problem, isHeldUp } = await this.judge(found);
        return problem !== undefined || (isHeldUp === true && found.pod?.spec?.nodeName !== undefined);
    }

    /** Whether a start with a new ticket would make a different pod. One that a rollback has just made is to be tried. */
    private wouldRestartDifferently({ set, pod, secret }: Partial<Objects> & Pick<Objects, "pod">): boolean {
        if (heldAtOf(secret) === revisionOf(pod) && this.startedAt !== undefined) return false;
        const [declared, own] = [set?.spec?.template, pod].map(
            (of) => of?.metadata?.annotations?.[ANNOTATIONS.version],
        );
        return declared !== own || isOutdated(pod, secret, this.options.revision);
    }

    private async hasData(pod: V1Pod | undefined, pvc: V1PersistentVolumeClaim | undefined): Promise<boolean> {
        if (!pvc || !isUsable(pvc) || (pod && exitedOnEmptyDisk(pod))) {
            this.unmarked = undefined;
            return false;
        }
        const wasSeenInUse = this.unmarked?.metadata?.uid === pvc.metadata?.uid;
        if (dataFolderOf(pvc) || wasSeenInUse) return true;
        // etcd opens its metrics port only once it has a write-ahead log.
        const answers = async (): Promise<boolean> =>
            answersOnMetricsPort({ address: await this.reach("metrics"), dialMs: this.dialMs });
        const seen = pod?.spec?.nodeName && (hasStarted(pod) || (await answers()));
        this.unmarked = seen ? pvc : undefined;
        return Boolean(seen);
    }
}

function touched(): object {
    return { annotations: { [ANNOTATIONS.touched]: randomUUID() } };
}
