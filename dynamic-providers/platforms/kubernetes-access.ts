// Which Kubernetes cluster and namespace the nodes are in. Every object depends on this, so a run whose context has
// changed stops before it creates or changes any object.
import { Diagnosis } from "../../base/diagnosis";
import { withoutCredentials } from "../../base/shown";
import { NoRoute } from "../../drivers/kubernetes/client/api";
import { apiFor, connect, connectAsGiven, readNamespace, type Home } from "../../drivers/kubernetes/client/connect";
import type { Login } from "../../drivers/kubernetes/client/kubeconfig";
import { assignedTo, awaitAssigned, type Assigned } from "../../drivers/kubernetes/client/openshift";
import { missingPermissions } from "../../drivers/kubernetes/client/permissions";
import { explain } from "../words/cures";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { changed, known, UNKNOWN, type Previewed } from "../../spec/unknown";

/** A part of the login that the user did not set is an empty string. */
export interface KubernetesAccessState extends Required<Login> {
    wantedNamespace?: string;
    providerNamespace?: string;
    /** For a new cluster. An existing one keeps its `tag`. */
    freshTag?: string;
    /**
     * `check` may return unknown values only in a preview, and the engine does not say whether it is one. So the
     * program passes this.
     */
    isPreview?: boolean;
    // `check` fills in the rest, because a preview uses the checked inputs as outputs.
    namespace: string;
    home: Home;
    assigned: Assigned;
    /** The label that tells this cluster's objects from others in the namespace. */
    tag: string;
}

const KEYS = ["kubeconfig", "context", "cluster", "namespace", "home", "assigned", "tag"] as const;

export const kubernetesAccess: Hooks<KubernetesAccessState, KubernetesAccessState> = {
    async check(olds, { wantedNamespace, providerNamespace, freshTag = UNKNOWN, isPreview, ...news }, run) {
        // A preview shows an unset provider argument as unknown, and an omitted output too. So we store "" for unset.
        const told: Login = news;
        const settle = (key: keyof Login): string =>
            told[key] === UNKNOWN && olds[key] === "" ? "" : (told[key] ?? "");
        const login = { kubeconfig: settle("kubeconfig"), context: settle("context"), cluster: settle("cluster") };
        const settled = { ...news, ...login, tag: olds.tag ?? freshTag };
        // The default namespace is read only once, so switching it (as `kubens` does) does not move the cluster.
        const given = wantedNamespace ?? olds.namespace ?? providerNamespace;
        const unseen = (namespace: string): Previewed<KubernetesAccessState> => ({
            ...settled,
            namespace,
            home: olds.home ?? UNKNOWN,
            assigned: namespace === olds.namespace ? (olds.assigned ?? {}) : UNKNOWN,
        });
        if (!known(login) || given === UNKNOWN) return unseen(given ?? UNKNOWN);

        const namespace = given ?? (await explained(() => apiFor(login, run.connections))).selection.namespace;
        const found = await explained(async () => {
            try {
                const place = await locate(login, namespace, olds, isPreview === true, run);
                const lacking =
                    isPreview && olds.home ? await missingReadPermissions(login, olds.home, run) : undefined;
                if (lacking) skipLiveChecks(olds.home, lacking, run);
                return place;
            } catch (error) {
                if (!isPreview || !(error instanceof NoRoute)) throw error;
                skipLiveChecks(olds.home, `there is no route to ${error.message}`, run);
                return undefined;
            }
        });
        if (found) return { ...settled, namespace, ...found };
        return { ...unseen(namespace), home: (namespace === olds.namespace ? olds.home : undefined) ?? UNKNOWN };
    },

    diff: (_id, olds, news) => ({ changes: changed(olds, news, KEYS).length > 0 }),

    async create(inputs, run) {
        await requireUsable(inputs, run);
        return { id: inputs.tag, state: inputs };
    },

    async update(_id, _olds, news, run) {
        await requireUsable(news, run);
        return news;
    },

    async read(_id, state, run) {
        await explained(() => connect(state, run.connections));
        return state;
    },
};

async function locate(
    login: Login,
    namespace: string,
    olds: Partial<KubernetesAccessState>,
    isPreview: boolean,
    { connections }: Run,
): Promise<Previewed<Pick<KubernetesAccessState, "home" | "assigned">>> {
    const api = olds.home
        ? await connectAsGiven({ ...login, home: olds.home }, connections)
        : apiFor(login, connections);
    const found = await readNamespace(api, namespace);
    // The `up` may create the namespace first, so a preview must not plan for one with no uid.
    const namespaceUid = found?.uid ?? (isPreview ? UNKNOWN : undefined);
    const home = { server: api.selection.cluster.server, namespace, namespaceUid };
    if (!found) return { home, assigned: isPreview ? UNKNOWN : {} };
    if (found.uid !== olds.home?.namespaceUid) return { home, assigned: await awaitAssigned(api, namespace) };
    // The volumes of an earlier release belong to its fixed ids, so its pods keep those.
    const { seLinuxOptions } = assignedTo(found);
    return { home, assigned: olds.assigned ?? { ...(seLinuxOptions && { seLinuxOptions }) } };
}

async function missingReadPermissions(login: Login, home: Home, { connections }: Run): Promise<string | undefined> {
    const missing = await missingPermissions(apiFor(login, connections), home.namespace, "look");
    return missing.length > 0 ? `the provider's user may not ${missing.join(", ")}` : undefined;
}

/** Pulumi's Kubernetes provider previews with no route and with a read-only role, so the whole stack's preview must not fail. */
function skipLiveChecks(home: Home | undefined, reason: string, run: Run): void {
    if (home?.namespaceUid) run.unseenNamespaces.add(home.namespaceUid);
    run.log(
        "warning",
        `This preview cannot look at the etcd pods, since ${reason}. It shows only what the program changes. ` +
            "`pulumi up` may also repair or restart members, or refuse the change.",
    );
}

/** This cannot be done in `check`, because the same run may be about to create the namespace and the role. */
async function requireUsable(state: KubernetesAccessState, run: Run): Promise<void> {
    const { namespace, home } = state;
    const server = withoutCredentials(home.server);
    if (!home.namespaceUid) {
        throw new Diagnosis(
            "namespace-missing",
            `\`namespace\` is "${namespace}", which the Kubernetes cluster at ${server} does not have. ` +
                "Create the namespace, or pass the name of a Namespace resource.",
        );
    }
    const missing = await explained(() => missingPermissions(apiFor(state, run.connections), namespace, "change"));
    if (missing.length > 0) {
        throw new Diagnosis(
            "kubernetes-permissions",
            `In the namespace "${namespace}" at ${server}, the provider's user may not ${missing.join(", ")}. ` +
                "Grant it the Role in docs/platforms/kubernetes.md.",
        );
    }
}

async function explained<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    try {
        return await work();
    } catch (error) {
        if (error instanceof Diagnosis || error instanceof TypeError) throw error;
        throw new Diagnosis("kubernetes-login", `Cannot use Kubernetes: ${explain(error).replace(/\.$/, "")}.`);
    }
}
