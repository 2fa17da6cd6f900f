// OpenShift gives each namespace a range of ids and an SELinux level, and refuses pods that ask for others.
import type { V1APIGroupList, V1ObjectMeta } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { until } from "../../../base/until";
import type { Api } from "./api";
import { readNamespace } from "./connect";

const ANNOTATION_MS = 30_000;
const POLL_MS = 200;

/** The part of a pod's `securityContext` that its namespace dictates. Empty anywhere else. */
export interface Assigned {
    runAsUser?: number;
    runAsGroup?: number;
    fsGroup?: number;
    seLinuxOptions?: { level: string };
}

/** The ids are named, though OpenShift would fill them in, because it does not for a pod that an administrator creates. */
export function assignedTo(namespace: V1ObjectMeta | undefined): Assigned {
    const read = (name: string): string | undefined => namespace?.annotations?.[`openshift.io/sa.scc.${name}`];
    // A range is written as "1000680000/10000".
    const [user, group] = [read("uid-range"), read("supplemental-groups")].map((range) => parseInt(range ?? ""));
    const level = read("mcs");
    return {
        ...(user ? { runAsUser: user, runAsGroup: group || user, fsGroup: group || user } : {}),
        ...(level ? { seLinuxOptions: { level } } : {}),
    };
}

/** OpenShift annotates a namespace a moment after it is created, which the same run may just have done. */
export async function awaitAssigned(api: Api, name: string): Promise<Assigned> {
    const read = async (): Promise<Assigned> => assignedTo(await readNamespace(api, name));
    const { groups = [] } = (await api.get<Partial<V1APIGroupList>>("/apis")) ?? {};
    if (groups.some((group) => group.name === "security.openshift.io"))
        await until(async () => (await read()).runAsUser !== undefined, ANNOTATION_MS, POLL_MS);
    return read();
}
