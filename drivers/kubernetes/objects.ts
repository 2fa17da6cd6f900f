import type {
    CoreV1Event,
    CoreV1EventList,
    V1ControllerRevision,
    V1PersistentVolumeClaim,
    V1Pod,
    V1Secret,
    V1StatefulSet,
} from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { until } from "../../base/until";
import { Curable } from "../errors";
import type { LogRequest, NodeEvent } from "../driver";
import { hasStatus, type Api } from "./client/api";
import { CONTAINER, filesPodOf, KEEPER_COMPONENT, placeholderOf, VOLUME } from "./names";
import { timeOfEvent } from "./pod-status";

export const POLL_MS = 100;
/** Longer than a pod's grace period. */
const WAIT_MS = 45_000;
const LOG_LINES = 200;
const EVENT_CHARACTERS = 1000;
const CONFLICT_TRIES = 20;

export interface Objects {
    set: V1StatefulSet;
    pod: V1Pod;
    files: V1Pod;
    placeholder: V1Pod;
    pvc: V1PersistentVolumeClaim;
    secret: V1Secret;
}

type Kind = keyof Objects;

/** The objects of one node, by kind. */
export class NodeObjects {
    readonly podName: string;
    readonly filesPodName: string;
    readonly placeholderName: string;
    readonly claimName: string;
    private readonly core: string;
    private readonly paths: Record<Kind, string>;

    constructor(
        readonly api: Api,
        readonly namespace: string,
        readonly name: string,
    ) {
        this.podName = `${name}-0`;
        this.filesPodName = filesPodOf(name);
        this.placeholderName = placeholderOf(name);
        this.claimName = `${VOLUME}-${this.podName}`;
        this.core = `/api/v1/namespaces/${namespace}`;
        this.paths = {
            set: `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}`,
            pod: `${this.core}/pods/${this.podName}`,
            files: `${this.core}/pods/${this.filesPodName}`,
            placeholder: `${this.core}/pods/${this.placeholderName}`,
            pvc: `${this.core}/persistentvolumeclaims/${this.claimName}`,
            secret: `${this.core}/secrets/${name}`,
        };
    }

    get<Wanted extends Kind>(kind: Wanted): Promise<Objects[Wanted] | undefined> {
        return this.api.get(this.paths[kind]);
    }

    patch(kind: Kind, change: object, manager?: string): Promise<boolean> {
        return this.api.patch(this.paths[kind], change, manager);
    }

    /**
     * Reads the object and calls `change`, and repeats both while Kubernetes reports a conflicting write.
     * Kubernetes detects a conflict only if `change` creates the object or passes its `resourceVersion`.
     */
    async atomically<Wanted extends Kind, Result>(
        kind: Wanted,
        change: (present: Objects[Wanted] | undefined) => Promise<Result>,
    ): Promise<Result> {
        for (let tries = 1; ; tries++) {
            try {
                return await change(await this.get(kind));
            } catch (error) {
                if (!hasStatus(error, 409) || tries === CONFLICT_TRIES) throw error;
            }
        }
    }

    revision(name: string): Promise<V1ControllerRevision | undefined> {
        return this.api.get(`/apis/apps/v1/namespaces/${this.namespace}/controllerrevisions/${name}`);
    }

    delete(kind: Kind, options?: object): Promise<void> {
        return this.api.delete(this.paths[kind], options);
    }

    async create(collection: "pods" | "secrets" | "persistentvolumeclaims", object: object): Promise<void> {
        await this.api.create(`${this.core}/${collection}`, object);
    }

    async requireSet(): Promise<V1StatefulSet> {
        const set = await this.get("set");
        if (set) return set;
        throw new Curable(`the StatefulSet ${this.namespace}/${this.name} is gone`, [{ code: "refresh" }]);
    }

    /** The StatefulSet owns the Secret, so Kubernetes deletes it even if the driver never does. */
    async createSecret(content: { metadata: object; data: object }): Promise<void> {
        const set = await this.requireSet();
        const metadata = {
            ...content.metadata,
            name: this.name,
            labels: set.metadata?.labels,
            ownerReferences: this.ownedBy(set),
        };
        await this.create("secrets", { ...content, metadata });
    }

    ownedBy(set: V1StatefulSet): object[] {
        return [{ apiVersion: "apps/v1", kind: "StatefulSet", name: this.name, uid: set.metadata?.uid }];
    }

    /** On the StatefulSet, which outlives its pods. */
    async postEvent({ reason, message, isWarning }: NodeEvent): Promise<void> {
        const { name, namespace } = this;
        const [involved] = this.ownedBy(await this.requireSet());
        const now = new Date(this.api.now()).toISOString();
        await this.api.create(`${this.core}/events`, {
            metadata: { generateName: `${name}-keeper-` },
            involvedObject: { ...involved, namespace },
            reason,
            message: message.slice(0, EVENT_CHARACTERS),
            type: isWarning ? "Warning" : "Normal",
            source: { component: KEEPER_COMPONENT },
            count: 1,
            firstTimestamp: now,
            lastTimestamp: now,
        });
    }

    /** Kubernetes' own, oldest first. */
    async eventsOf(...objects: (Objects[Kind] | undefined)[]): Promise<CoreV1Event[]> {
        const lists = objects
            .flatMap((object) => object?.metadata?.uid ?? [])
            .map((uid) =>
                this.api.get<CoreV1EventList>(`${this.core}/events?fieldSelector=involvedObject.uid%3D${uid}`),
            );
        return (await Promise.all(lists))
            .flatMap((list) => list?.items ?? [])
            .filter(({ source }) => source?.component !== KEEPER_COMPONENT)
            .sort((a, b) => timeOfEvent(a) - timeOfEvent(b));
    }

    log(): Promise<string> {
        return this.api.call("GET", `${this.paths.pod}/log?container=${CONTAINER}&tailLines=${LOG_LINES}`);
    }

    async streamLog({ lines, follow, onText }: LogRequest): Promise<void> {
        if (!(await this.get("pod")))
            throw new Error("it is stopped, and Kubernetes keeps no log of a pod that is gone");
        const query = `container=${CONTAINER}&tailLines=${lines}&follow=${String(follow)}`;
        const response = await this.api.stream(`${this.paths.pod}/log?${query}`);
        for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) onText(text);
    }
}

export async function waitUntil(what: string, condition: () => Promise<boolean>): Promise<void> {
    if (!(await until(condition, WAIT_MS, POLL_MS)))
        throw new Error(`timed out after ${WAIT_MS / 1000} s, waiting until ${what}`);
}
