// Pulumi declares a node's StatefulSet, and looks at it again only in a refresh. So we keep a copy of its spec as Pulumi
// left it, with Kubernetes' defaults and the user's transforms, on the node's Secret. An edit is a difference from that.
import { isDeepStrictEqual } from "node:util";
import type { V1Pod, V1Secret, V1StatefulSet } from "@kubernetes/client-node" with {
    "resolution-mode": "import",
};
import * as v from "valibot";
import { parseJson } from "../../base/json";
import { isRecord } from "../../spec/checks";
import { ANNOTATIONS, PULUMI_MANAGER } from "./names";
import type { NodeObjects } from "./objects";
import { revisionOf, writesOfPulumi } from "./revisions";

const FIELDS_SHOWN = 3;

const COPY = v.object({
    /** When Pulumi had last written the StatefulSet. */
    written: v.string(),
    /** Without `replicas`, which is the driver's. */
    spec: v.record(v.string(), v.unknown()),
    /** The revisions of the pod's template that Pulumi has declared, now or earlier. */
    revisions: v.array(v.string()),
});

function copyOn(secret: V1Secret | undefined): v.InferOutput<typeof COPY> | undefined {
    const copy = parseJson(secret?.metadata?.annotations?.[ANNOTATIONS.declared]);
    return v.is(COPY, copy) ? copy : undefined;
}

function writtenOf(set: V1StatefulSet): string {
    const entries = writesOfPulumi(set);
    // Our own entry vanishes when an edit takes all of its fields. Only a client-side provider has no `Apply` entry.
    const applied = entries.filter(({ operation }) => operation === "Apply");
    return (applied.length > 0 ? applied : entries)
        .map(({ time }) => String(time))
        .sort()
        .join();
}

function specOf({ spec }: V1StatefulSet): Record<string, unknown> {
    return Object.fromEntries(Object.entries(spec ?? {}).filter(([field]) => field !== "replicas"));
}

/** The paths of the fields that differ. */
function differences(one: unknown, other: unknown, path: string): string[] {
    if (isDeepStrictEqual(one, other)) return [];
    if (Array.isArray(one) && Array.isArray(other) && one.length === other.length)
        return one.flatMap((item, index) => differences(item, other[index], `${path}[${index}]`));
    if (!isRecord(one) || !isRecord(other)) return [path];
    return Object.keys({ ...one, ...other }).flatMap((key) => differences(one[key], other[key], `${path}.${key}`));
}

/** A part of a manager's `fieldsV1`, whose keys are `f:` and a field's name, `k:` and a list item's keys, or `.` for itself. */
interface Owned {
    [key: string]: Owned | undefined;
}

/** `live`, with the `earlier` value wherever one of `theirs` owns a field and none of `ours` does. */
function withoutEdits(live: unknown, earlier: unknown, theirs: Owned[], ours: Owned[]): unknown {
    if (theirs.length === 0) return live;
    if (ours.length === 0 && theirs.some((owned) => "." in owned || Object.keys(owned).length === 0)) return earlier;
    const below = (key: string, value: unknown, old: unknown): unknown => {
        const under = (all: Owned[]): Owned[] => all.map((owned) => owned[key]).filter((owned) => owned !== undefined);
        return withoutEdits(value, old, under(theirs), under(ours));
    };
    if (Array.isArray(live)) {
        const keys = theirs.flatMap((owned) => Object.keys(owned)).filter((key) => key.startsWith("k:"));
        const isAt = (key: string, item: unknown): boolean =>
            isRecord(item) && Object.entries(parseJson(key.slice(2)) ?? {}).every(([name, id]) => item[name] === id);
        const olds: unknown[] = Array.isArray(earlier) ? earlier : [];
        const items = live.map((item: unknown) => {
            const key = keys.find((candidate) => isAt(candidate, item));
            return key === undefined
                ? item
                : below(
                      key,
                      item,
                      olds.find((old) => isAt(key, old)),
                  );
        });
        return items.filter((item) => item !== undefined);
    }
    if (!isRecord(live)) return live;
    const old = isRecord(earlier) ? earlier : {};
    const fields = Object.entries(live).map(([name, value]) => [name, below(`f:${name}`, value, old[name])] as const);
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** Pulumi's update takes over what kubectl has added, but keeps what any other program has. */
function declaredSpecOf(set: V1StatefulSet, earlier: unknown): unknown {
    const ownedBy = (isPulumi: boolean): Owned[] =>
        (set.metadata?.managedFields ?? [])
            .filter(({ manager = "" }) => manager.startsWith(PULUMI_MANAGER) === isPulumi)
            .map(({ fieldsV1 }) => (fieldsV1 as Owned | undefined)?.["f:spec"])
            .filter((owned) => owned !== undefined);
    return earlier === undefined ? specOf(set) : withoutEdits(specOf(set), earlier, ownedBy(false), ownedBy(true));
}

export const hasCopy = (secret: V1Secret | undefined): boolean => copyOn(secret) !== undefined;

export function driftOfSet(set: V1StatefulSet, secret: V1Secret | undefined): string[] {
    const [copy, replicas = 0] = [copyOn(secret), set.spec?.replicas];
    const scaled = replicas > 1 ? [`its StatefulSet was scaled to ${replicas} pods`] : [];
    if (!copy) return scaled;
    if (copy.written !== writtenOf(set))
        return [...scaled, "the copy of its StatefulSet is older than Pulumi's last update"];
    const fields = differences(copy.spec, specOf(set), "spec");
    const shown = fields.slice(0, FIELDS_SHOWN).join(", ") + (fields.length > FIELDS_SHOWN ? " and more" : "");
    return fields.length > 0 ? [...scaled, `its StatefulSet was edited at ${shown}`] : scaled;
}

/** Whether the pod was made from a template that Pulumi never declared. */
export function runsEditedTemplate(pod: V1Pod | undefined, secret: V1Secret | undefined): boolean {
    const revision = revisionOf(pod);
    return revision !== undefined && copyOn(secret)?.revisions.includes(revision) === false;
}

/** Undoes an edit of the spec, and returns whether there was one. The pod stays, since it is below the partition. */
export function putSpecBack(objects: NodeObjects, secret: V1Secret | undefined): Promise<boolean> {
    const copy = copyOn(secret);
    return objects.atomically("set", async (set) => {
        if (!set || copy?.written !== writtenOf(set) || isDeepStrictEqual(copy.spec, specOf(set))) return false;
        const operations = [
            { op: "replace", path: "/metadata/resourceVersion", value: set.metadata?.resourceVersion },
            { op: "replace", path: "/spec", value: { ...copy.spec, replicas: set.spec?.replicas } },
        ];
        return objects.patch("set", operations, PULUMI_MANAGER);
    });
}

/** Whether Pulumi has written the StatefulSet since the copy was made. */
export const needsCopy = (set: V1StatefulSet, secret: V1Secret): boolean => copyOn(secret)?.written !== writtenOf(set);

/** The controller must have seen this `set`, so that its status names its revision. */
export async function keepCopy(objects: NodeObjects, set: V1StatefulSet, secret: V1Secret): Promise<void> {
    // A pod from before the first copy is trusted, so that a new release of this package does not restart it.
    const earlier = copyOn(secret)?.revisions ?? [set.status?.currentRevision, revisionOf(await objects.get("pod"))];
    const spec = declaredSpecOf(set, copyOn(secret)?.spec);
    const newest = isDeepStrictEqual(spec, specOf(set)) ? set.status?.updateRevision : undefined;
    const revisions = [...new Set([...earlier, newest])].filter((name) => name !== undefined);
    const copy = JSON.stringify({ written: writtenOf(set), spec, revisions });
    await objects.patch("secret", { metadata: { annotations: { [ANNOTATIONS.declared]: copy } } });
}
