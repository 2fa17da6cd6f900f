// Stand-ins for what OpenShift, AKS and a service mesh do to a namespace's pods. The API server enforces them for real.
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import type { V1Container, V1Pod } from "@kubernetes/client-node";
import { openSslCa } from "../openssl";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import { listen } from "../clients/listen";
import { apply, kubectl } from "./kubectl";
import type { PodStack } from "./pod-stack";

export const FIRST_ID = 1000680000;
export const LEVEL = "s0:c26,c15";

const SIDECAR: V1Container = {
    name: "mesh",
    image: "docker.io/curlimages/curl:8.11.1",
    command: ["sh", "-c", "trap exit TERM; sleep 86400 & wait"],
    resources: { requests: { cpu: "1m", memory: "1Mi" }, limits: { memory: "64Mi" } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
};

const ON_NEW_PODS = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];

/** Every pod must have the namespace's ids and level, the label `team`, the annotation `owner`, requests and limits. */
export async function makeStrict(context: Cleanup, stack: PodStack) {
    const { namespace: name } = stack;
    const ranges = ["uid-range", "supplemental-groups"].map((key) => `openshift.io/sa.scc.${key}=${FIRST_ID}/10000`);
    await kubectl("annotate", "namespace", name, ...ranges, `openshift.io/sa.scc.mcs=${LEVEL}`);
    await stack.kubectl("create", "quota", "all", "--hard=requests.cpu=2,requests.memory=4Gi,limits.memory=16Gi");

    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": name } };
    const rules = [
        `object.spec.securityContext.runAsUser >= ${FIRST_ID} && object.spec.securityContext.runAsUser < ${FIRST_ID + 10000}`,
        `object.spec.securityContext.fsGroup == ${FIRST_ID}`,
        `object.spec.securityContext.seLinuxOptions.level == "${LEVEL}"`,
        '"team" in object.metadata.labels && "owner" in object.metadata.annotations',
    ];
    const objects = {
        ValidatingAdmissionPolicy: {
            spec: {
                matchConstraints: { namespaceSelector, resourceRules: ON_NEW_PODS },
                validations: rules.map((expression) => ({ expression })),
            },
        },
        ValidatingAdmissionPolicyBinding: { spec: { policyName: name, validationActions: ["Deny"] } },
        MutatingWebhookConfiguration: {
            webhooks: [
                {
                    name: "inject.example.test",
                    ...{ namespaceSelector, rules: ON_NEW_PODS, sideEffects: "None", admissionReviewVersions: ["v1"] },
                    clientConfig: await startInjector(context, stack.folder),
                },
            ],
        },
    };
    for (const [kind, content] of Object.entries(objects)) {
        await apply({ apiVersion: "admissionregistration.k8s.io/v1", kind, metadata: { name }, ...content });
        context.onTestFinished(async () => void (await kubectl("delete", kind, name)));
    }

    const securityContext = { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: "RuntimeDefault" } };
    const spec = { securityContext, containers: [{ ...SIDECAR, name: "probe" }] };
    const probe = { apiVersion: "v1", kind: "Pod", metadata: { name: "probe", namespace: name }, spec };
    await until("the policy is enforced", async () =>
        /ValidatingAdmissionPolicy/.test(String(await apply(probe, "--dry-run=server").catch(String))),
    );
}

/** Puts a sidecar first in every pod, and gives each container a proxy that leads nowhere. */
async function startInjector(context: Cleanup, folder: string) {
    const pair = openSslCa(folder, "injector", { extensions: ["subjectAltName=IP:127.0.0.1"] });
    const withProxy = (container: V1Container) => ({
        ...container,
        env: [...(container.env ?? []), { name: "HTTPS_PROXY", value: "http://127.0.0.1:1" }],
    });
    const server = createServer(pair, async (request, response) => {
        const { apiVersion, kind, request: review } = JSON.parse(await text(request));
        const { containers, initContainers = [] } = (review.object as V1Pod).spec!;
        const patch = [
            { op: "add", path: "/spec/containers", value: [SIDECAR, ...containers.map(withProxy)] },
            { op: "add", path: "/spec/initContainers", value: initContainers.map(withProxy) },
        ];
        const encoded = Buffer.from(JSON.stringify(patch)).toString("base64");
        const verdict = { uid: review.uid, allowed: true, patchType: "JSONPatch", patch: encoded };
        response.setHeader("content-type", "application/json");
        response.end(JSON.stringify({ apiVersion, kind, response: verdict }));
    });
    context.onTestFinished(() => server.closeAllConnections());
    return { url: `https://127.0.0.1:${await listen(context, server)}/`, caBundle: btoa(pair.cert) };
}
