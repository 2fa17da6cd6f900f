// The Secret of a keeper's pod. Pulumi does not declare it, since the stack's state would then hold the whole program.
import type { V1Secret } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import type { Api } from "../kubernetes/client/api";
import { secretData } from "../kubernetes/secret";
import { packedBundle } from "./program";

export const POD_FILES = { kit: "kit.json", program: "keeper.js.br" };

export interface PodSecret {
    namespace: string;
    name: string;
    /** The keeper's ServiceAccount. Kubernetes deletes the Secret along with it. */
    owner: { name: string; uid: string };
}

const collectionOf = ({ namespace }: PodSecret): string => `/api/v1/namespaces/${namespace}/secrets`;
const pathOf = (secret: PodSecret): string => `${collectionOf(secret)}/${secret.name}`;
const dataOf = (kit: string): Record<string, string> =>
    secretData({ [POD_FILES.kit]: kit, [POD_FILES.program]: packedBundle("kubernetes") });

export async function putSecret(api: Api, secret: PodSecret, kit: string): Promise<void> {
    const ownerReferences = [{ apiVersion: "v1", kind: "ServiceAccount", ...secret.owner }];
    const content = { metadata: { name: secret.name, ownerReferences }, data: dataOf(kit) };
    if (!(await api.patch(pathOf(secret), content))) await api.create(collectionOf(secret), content);
}

export async function hasSecret(api: Api, secret: PodSecret, kit: string): Promise<boolean> {
    const { data } = (await api.get<V1Secret>(pathOf(secret))) ?? {};
    return Object.entries(dataOf(kit)).every(([file, content]) => data?.[file] === content);
}
