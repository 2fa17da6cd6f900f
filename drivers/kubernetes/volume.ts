// The image has no shell to look at a volume with, or to empty one. So each membership gets a folder of its own, and
// the claim names the folder that etcd has been seen to run on. A new claim names none.
import type { V1PersistentVolumeClaim, V1StatefulSet } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import { messageOf } from "../../base/errors";
import { hasStatus } from "./api";
import { ANNOTATIONS, MOUNTS } from "./names";
import type { NodeObjects } from "./objects";
import { bytesOf } from "./quantity";

export function newDataFolder(): string {
    return `${MOUNTS.data}/${new Date().toISOString().replace(/[-:.]/g, "")}`;
}

export function dataFolderOf(claim: V1PersistentVolumeClaim | undefined): string | undefined {
    return claim?.metadata?.annotations?.[ANNOTATIONS.data];
}

/** With the claim's uid, the change cannot reach a later claim of the same name. */
export async function markData(
    objects: NodeObjects,
    claim: V1PersistentVolumeClaim,
    folder: string | null,
): Promise<void> {
    await objects.patch("claim", {
        metadata: { uid: claim.metadata?.uid, annotations: { [ANNOTATIONS.data]: folder } },
    });
}

/** As the StatefulSet would, but at the size that is wanted now: its template keeps the size that it began with. */
export async function createClaim(objects: NodeObjects, set: V1StatefulSet, size: string): Promise<void> {
    const [template] = set.spec?.volumeClaimTemplates ?? [];
    const metadata = { name: objects.claimName, labels: template?.metadata?.labels };
    const spec = Object.assign({}, template?.spec, { resources: { requests: { storage: size } } });
    await objects.create("persistentvolumeclaims", { metadata, spec }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
    });
}

/** Returns a warning if the claim stays at another size. */
export async function resize(
    objects: NodeObjects,
    claim: V1PersistentVolumeClaim | undefined,
    size: string,
): Promise<string | undefined> {
    const present = claim?.spec?.resources?.requests?.storage;
    if (present === undefined || claim?.status?.phase !== "Bound" || bytesOf(present) === bytesOf(size))
        return undefined;
    const stays = (reason: string): string =>
        `The volume of ${objects.name} stays at ${present}: ${reason}. Add "${objects.name}" to \`replace\` for one of ${size}.`;
    if ((bytesOf(present) ?? 0) > (bytesOf(size) ?? 0)) return stays("a volume cannot shrink");
    try {
        await objects.patch("claim", { spec: { resources: { requests: { storage: size } } } });
        return undefined;
    } catch (error) {
        if (hasStatus(error, 403)) return stays(messageOf(error));
        throw error;
    }
}
