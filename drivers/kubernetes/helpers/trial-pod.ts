// Runs a CronJob's pod once. We create a Pod directly, because the documented Role cannot create a Job.
import type { CoreV1Event, CoreV1EventList, V1ContainerState, V1CronJob, V1Pod } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { until } from "../../../base/until";
import { Curable } from "../../errors";
import type { Api } from "../client/api";
import { HELPER_PLACING_MS, judgePod } from "../placing";
import { timeOfEvent } from "../pod-status";

const END_MS = 5 * 60_000;
/** etcdctl waits without end for a member that it cannot reach. */
const CONNECT_MS = 2 * 60_000;
/** Longer than the pod's own deadline, so it applies only if the pod's host is gone. */
const RUN_MS = 66 * 60_000;
const POLL_MS = 250;
const LOG_LINES = 20;

interface Outcome {
    succeeded: boolean;
    output: string;
}

export async function runCronJobOnce(
    api: Api,
    { namespace, name }: Record<"namespace" | "name", string>,
    signal: AbortSignal,
): Promise<Outcome & { pod: string }> {
    const cronJob = await api.get<V1CronJob>(`/apis/batch/v1/namespaces/${namespace}/cronjobs/${name}`);
    if (!cronJob) throw new Curable(`the CronJob ${namespace}/${name} is gone`, [{ code: "refresh" }]);
    const pod = new TrialPod(api, namespace, `${name}-trial`);
    // A run that was killed may have left one.
    await pod.remove();
    try {
        await pod.create(cronJob);
        return { ...(await pod.outcome(cronJob, signal)), pod: `${namespace}/${pod.name}` };
    } finally {
        await pod.remove();
    }
}

class TrialPod {
    private readonly core: string;
    private readonly path: string;

    constructor(
        private readonly api: Api,
        namespace: string,
        readonly name: string,
    ) {
        this.core = `/api/v1/namespaces/${namespace}`;
        this.path = `${this.core}/pods/${name}`;
    }

    async create({ metadata, spec }: V1CronJob): Promise<void> {
        const { template, activeDeadlineSeconds } = spec?.jobTemplate.spec ?? {};
        const owner = { apiVersion: "batch/v1", kind: "CronJob", name: metadata?.name, uid: metadata?.uid };
        await this.api.create(`${this.core}/pods`, {
            metadata: Object.assign({}, template?.metadata, { name: this.name, ownerReferences: [owner] }),
            spec: Object.assign({}, template?.spec, { activeDeadlineSeconds }),
        });
    }

    async remove(): Promise<void> {
        await this.api.delete(this.path, { gracePeriodSeconds: 1 });
        if (!(await until(async () => !(await this.api.get(this.path)), END_MS, POLL_MS)))
            throw new Error(`the pod ${this.name} does not end`);
    }

    async outcome({ spec }: V1CronJob, signal: AbortSignal): Promise<Outcome> {
        const { initContainers = [], containers = [] } = spec?.jobTemplate.spec?.template.spec ?? {};
        const steps = [...initContainers, ...containers].map(({ name }) => name);
        let outcome: Outcome | undefined;
        const hasEnded = async (): Promise<boolean> => {
            signal.throwIfAborted();
            return (outcome = await this.look(steps)) !== undefined;
        };
        await until(hasEnded, RUN_MS, POLL_MS);
        if (!outcome) throw new Error(`the pod ${this.name} has not ended in an hour`);
        return outcome;
    }

    /** Judges by the job's own containers, since an injected sidecar would keep the pod running. */
    private async look(steps: string[]): Promise<Outcome | undefined> {
        const pod = await this.api.get<V1Pod>(this.path);
        if (!pod) throw new Error(`the pod ${this.name} was deleted while it ran`);
        const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
        const stateOf = (step: string): V1ContainerState | undefined =>
            statuses.find(({ name }) => name === step)?.state;
        const step = steps.find((name) => stateOf(name)?.terminated?.exitCode !== 0);
        if (step === undefined) return { succeeded: true, output: await this.log(steps.at(-1) ?? "") };

        const state = stateOf(step);
        const [terminated, running] = [state?.terminated, state?.running];
        const failure = (...lines: (string | undefined)[]): Outcome => ({
            succeeded: false,
            output: lines.filter(Boolean).join("\n"),
        });
        if (terminated) {
            const ending = `The container "${step}" ended with code ${terminated.exitCode} (${terminated.reason ?? ""}).`;
            return failure((await this.log(step)) || terminated.message, ending, pod.status?.message);
        }

        const isFirst = step === steps[0];
        if (running) {
            if (!isFirst || this.since(running.startedAt) < CONNECT_MS) return undefined;
            const log = await this.log(step);
            if (!log || log.includes("fetching snapshot")) return undefined;
            return failure(
                log,
                "etcdctl reaches no member. Let this pod through any NetworkPolicy to the client Service.",
            );
        }
        const { problem, placing } = await judgePod(pod, this.api.now(), () => this.events(pod));
        // A later step has been waiting only since the one before it ended.
        const turnBegan = stateOf(steps[steps.indexOf(step) - 1] ?? "")?.terminated?.finishedAt;
        const isOverdue = this.since(turnBegan ?? pod.metadata?.creationTimestamp) > HELPER_PLACING_MS;
        const reason = problem?.reason ?? (isOverdue ? placing?.reason : undefined);
        if (reason) throw new Error(`the pod ${this.name} cannot start "${step}": ${reason}`);
        return undefined;
    }

    private since(timestamp: Date | undefined): number {
        return this.api.now() - new Date(timestamp ?? this.api.now()).getTime();
    }

    /** Empty if the log cannot be read. That is harmless, since the store shows whether the job worked. */
    private async log(container: string): Promise<string> {
        const path = `${this.path}/log?container=${container}&tailLines=${LOG_LINES}`;
        return (await this.api.call("GET", path).catch(() => "")).trim();
    }

    /** Oldest first. */
    private async events({ metadata }: V1Pod): Promise<CoreV1Event[]> {
        const path = `${this.core}/events?fieldSelector=involvedObject.uid%3D${metadata?.uid ?? ""}`;
        const list = await this.api.get<CoreV1EventList>(path);
        return (list?.items ?? []).sort((a, b) => timeOfEvent(a) - timeOfEvent(b));
    }
}
