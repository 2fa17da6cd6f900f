// etcd's image has no shell, so we cannot inspect or empty a volume. Instead, each join uses a new folder, and an
// annotation on the claim names the folder that etcd has been seen to run on. A new claim has no such annotation.
import { basename } from "node:path/posix";
import type { V1PersistentVolumeClaim, V1StatefulSet } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import * as v from "valibot";
import { parseJson } from "../../base/json";
import { messageOf } from "../../base/errors";
import type { NodeState } from "../driver";
import { hasStatus } from "./client/api";
import { ANNOTATIONS, MOUNTS } from "./names";
import type { NodeObjects } from "./objects";
import { bytesOf } from "./quantity";

/** By the name of each folder, when it was set aside. A prune deletes these, so only our own form of name counts. */
const SET_ASIDE = v.record(v.pipe(v.string(), v.regex(/^\d{8}T\d{9}Z$/)), v.number());

export function newDataFolder(): string {
    return `${MOUNTS.data}/${new Date().toISOString().replace(/[-:.]/g, "")}`;
}

/** A claim that is being deleted disappears when its pod does. */
export const isUsable = (pvc: V1PersistentVolumeClaim | undefined): boolean =>
    pvc !== undefined && !pvc.metadata?.deletionTimestamp;

export function dataFolderOf(pvc: V1PersistentVolumeClaim | undefined): string | undefined {
    return pvc?.metadata?.annotations?.[ANNOTATIONS.data];
}

/** The patch includes the claim's uid, so it cannot apply to a later claim of the same name. Null removes an annotation. */
export async function annotate(
    objects: NodeObjects,
    pvc: V1PersistentVolumeClaim,
    annotations: Record<string, string | null>,
): Promise<void> {
    await objects.patch("pvc", { metadata: { uid: pvc.metadata?.uid, annotations } });
}

function timesOn(pvc: V1PersistentVolumeClaim | undefined): Record<string, number> {
    const times = parseJson(pvc?.metadata?.annotations?.[ANNOTATIONS.setAside]);
    return v.is(SET_ASIDE, times) ? times : {};
}

/** A park that was killed may have listed a folder that etcd then went back to, so `inUse` is left out. */
export function setAsideOn(
    pvc: V1PersistentVolumeClaim | undefined,
    inUse: string,
): NonNullable<NodeState["setAside"]> {
    return Object.entries(timesOn(pvc)).flatMap(([name, at]) => (name === basename(inUse) ? [] : { name, at }));
}

/** The annotation that also lists this folder. */
export function withSetAside(pvc: V1PersistentVolumeClaim, folder: string | undefined): Record<string, string> {
    const times = { ...timesOn(pvc), ...(folder && { [basename(folder)]: Date.now() }) };
    return folder && v.is(SET_ASIDE, times) ? { [ANNOTATIONS.setAside]: JSON.stringify(times) } : {};
}

export function withoutSetAside(pvc: V1PersistentVolumeClaim, name: string): Record<string, string> {
    return { [ANNOTATIONS.setAside]: JSON.stringify({ ...timesOn(pvc), [name]: undefined }) };
}

/** Creates the claim as the StatefulSet would, but at the current size. The set's template keeps the original size. */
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
    pvc: V1PersistentVolumeClaim | undefined,
    size: string,
): Promise<string | undefined> {
    const present = pvc?.spec?.resources?.requests?.storage;
    if (present === undefined || pvc?.status?.phase !== "Bound" || bytesOf(present) === bytesOf(size)) return undefined;
    const stays = (reason: string): string =>
        `The volume of ${objects.name} stays at ${present}: ${reason}. Add "${objects.name}" to \`replace\` for one of ${size}.`;
    if ((bytesOf(present) ?? 0) > (bytesOf(size) ?? 0)) return stays("a volume cannot shrink");
    try {
        await objects.patch("pvc", { spec: { resources: { requests: { storage: size } } } });
        return undefined;
    } catch (error) {
        if (hasStatus(error, 403)) return stays(messageOf(error));
        throw error;
    }
}
