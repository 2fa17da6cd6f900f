// Which Kubernetes cluster and namespace the nodes are in. Every object depends on this, so a run whose context has
// changed stops before it creates or changes any object.
import { Diagnosis } from "../../base/diagnosis";
import { withoutCredentials } from "../../base/shown";
import { apiFor, connect, uidOfNamespace, type Home } from "../../drivers/kubernetes/client/connect";
import type { Login } from "../../drivers/kubernetes/client/kubeconfig";
import { missingPermissions } from "../../drivers/kubernetes/client/permissions";
import { explain } from "../words/cures";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { changed, known, UNKNOWN } from "../../spec/unknown";

/** A part of the login that the user did not set is an empty string. */
export interface KubernetesAccessState extends Required<Login> {
    wantedNamespace?: string;
    providerNamespace?: string;
    /** For a new cluster. An existing one keeps its `tag`. */
    freshTag?: string;
    /** The engine takes an unknown value from `check` in a preview only, and does not tell it which this is. */
    isPreview?: boolean;
    // `check` fills in the rest, because a preview uses the checked inputs as outputs.
    namespace: string;
    home: Home;
    /** The label that tells this cluster's objects from others in the namespace. */
    tag: string;
}

export const kubernetesAccess: Hooks<KubernetesAccessState, KubernetesAccessState> = {
    async check(olds, { wantedNamespace, providerNamespace, freshTag = UNKNOWN, isPreview, ...news }, { connections }) {
        // A preview shows an unset provider argument as unknown, and an omitted output too. So we store "" for unset.
        const told: Login = news;
        const settle = (key: keyof Login): string =>
            told[key] === UNKNOWN && olds[key] === "" ? "" : (told[key] ?? "");
        const login = { kubeconfig: settle("kubeconfig"), context: settle("context"), cluster: settle("cluster") };
        const settled = { ...news, ...login, tag: olds.tag ?? freshTag };
        // The default namespace is read only once, so switching it (as `kubens` does) does not move the cluster.
        const given = wantedNamespace ?? olds.namespace ?? providerNamespace;
        if (!known(login) || given === UNKNOWN)
            return { ...settled, namespace: given ?? UNKNOWN, home: olds.home ?? UNKNOWN };

        const api = await explained(async () =>
            olds.home ? connect({ ...login, home: olds.home }, connections) : apiFor(login, connections),
        );
        const namespace = given ?? api.selection.namespace;
        // The `up` may create the namespace first, so a preview must not plan for one with no uid.
        const namespaceUid =
            (await explained(() => uidOfNamespace(api, namespace))) ?? (isPreview ? UNKNOWN : undefined);
        return {
            ...settled,
            namespace,
            home: { server: api.selection.cluster.server, namespace, namespaceUid },
        };
    },

    diff(_id, olds, news) {
        return {
            changes: changed(olds, news, ["kubeconfig", "context", "cluster", "namespace", "home", "tag"]).length > 0,
        };
    },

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
    const missing = await explained(() => missingPermissions(apiFor(state, run.connections), namespace));
    if (missing.length > 0) {
        throw new Diagnosis(
            "kubernetes-permissions",
            `In the namespace "${namespace}" at ${server}, the provider's user may not ${missing.join(", ")}. ` +
                "Grant it the Role in docs/platforms/kubernetes.md.",
        );
    }
}

function explained<Result>(work: () => Promise<Result>): Promise<Result> {
    return work().catch((error: unknown) => {
        if (error instanceof Diagnosis || error instanceof TypeError) throw error;
        throw new Diagnosis("kubernetes-login", `Cannot use Kubernetes: ${explain(error).replace(/\.$/, "")}.`);
    });
}
