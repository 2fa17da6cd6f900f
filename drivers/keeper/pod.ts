// The Secret of a keeper's pod. Pulumi does not declare it, since the stack's state would then hold the whole program.
import type { V1Deployment, V1Secret } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { Api } from "../kubernetes/client/api";
import { PULUMI_MANAGER } from "../kubernetes/names";
import { secretData } from "../kubernetes/secret";
import { packedBundle } from "./program";

export const POD_FILES = { kit: "kit.json", program: "keeper.js.br" };

export interface PodSecret {
    namespace: string;
    /** Of the Secret and of the Deployment. */
    name: string;
    /** The keeper's ServiceAccount. Kubernetes deletes the Secret along with it. */
    owner: { name: string; uid: string };
}

const collectionOf = ({ namespace }: PodSecret): string => `/api/v1/namespaces/${namespace}/secrets`;
const pathOf = (secret: PodSecret): string => `${collectionOf(secret)}/${secret.name}`;
const deploymentOf = ({ namespace, name }: PodSecret): string =>
    `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
const dataOf = (kit: string): Record<string, string> =>
    secretData({ [POD_FILES.kit]: kit, [POD_FILES.program]: packedBundle("kubernetes") });

/** Also scales the Deployment up again, which Pulumi would look at only in a refresh. */
export async function installForPod(api: Api, secret: PodSecret, kit: string): Promise<void> {
    const ownerReferences = [{ apiVersion: "v1", kind: "ServiceAccount", ...secret.owner }];
    const content = { metadata: { name: secret.name, ownerReferences }, data: dataOf(kit) };
    if (!(await api.patch(pathOf(secret), content))) await api.create(collectionOf(secret), content);
    if (await isScaledDown(api, secret))
        await api.patch(deploymentOf(secret), { spec: { replicas: 1 } }, PULUMI_MANAGER);
}

const isScaledDown = async (api: Api, secret: PodSecret): Promise<boolean> =>
    (await api.get<V1Deployment>(deploymentOf(secret)))?.spec?.replicas === 0;

export async function isReadyForPod(api: Api, secret: PodSecret, kit: string): Promise<boolean> {
    const data = (await api.get<V1Secret>(pathOf(secret)))?.data;
    const isWhole = Object.entries(dataOf(kit)).every(([file, content]) => data?.[file] === content);
    return isWhole && !(await isScaledDown(api, secret));
}
