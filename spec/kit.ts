// The kit: all that it takes to find a cluster and to operate it, with no state. It is a stored format, and a secret.
import { digestOf, parseJson } from "../base/json";
import { isRecord } from "./checks";
import type { Json } from "./node-spec";
import type { Spec } from "./spec";
import type { Status } from "./status";

const MARK = "pulumi-etcd-cluster";
const FORMAT = 1;

/** One of the platform's own resources, which only the stack that made it can delete. */
export interface KitResource {
    type: string;
    name: string;
    id: string;
    /** It belongs to a Proxy of the cluster. */
    isOfProxy?: boolean;
}

export interface Kit {
    /** The Cluster's name. */
    name: string;
    /** In ISO 8601. */
    savedAt: string;
    /** The CAs are in its `identity`, and the images and the mirror in its `nodes`. */
    spec: Spec;
    status: Status;
    /** What the drivers log in with, and the pinned host keys. */
    credentials: Record<string, Json>;
    /** What the cluster has inherited from one that it adopted. */
    inherited?: { version?: string; quota?: number };
    /** By the label of its slot, what each node's data and address depend on. */
    placements: Record<string, Json>;
    /** On Kubernetes, the label that the cluster's objects share. */
    tag?: string;
    resources: KitResource[];
}

/** The checksum is of the values, so a kit survives an editor that lays it out anew. */
export function formatKit(kit: Kit): string {
    return `${JSON.stringify({ [MARK]: "kit", format: FORMAT, checksum: digestOf(kit), ...kit }, undefined, 2)}\n`;
}

export const isEncrypted = (text: string): boolean =>
    /^\s*(age-encryption\.org\/v1|-----BEGIN AGE ENCRYPTED FILE-----)/.test(text);

/** Takes the text, or the object in it. An error completes a sentence that begins with the kit's name, and quotes none of it. */
export function parseKit(given: unknown): Kit {
    const file = typeof given === "string" ? parseJson(given.trim()) : given;
    if (!isRecord(file)) throw new Error(whyNoKit(given));
    const { [MARK]: mark, format, checksum, ...kit } = file;
    if (mark === "access kit")
        throw new Error(
            "is an access kit, which has no CA key and no login to a node. Pass the kit that `etcd-cluster kit` saves",
        );
    if (mark !== "kit") throw new Error(`is not a kit. ${CURE}`);
    if (Number(format) > FORMAT) throw new Error("is from a newer pulumi-etcd-cluster. Install that release");
    if (checksum !== digestOf(kit)) throw new Error(DAMAGED);
    return kit as unknown as Kit;
}

const CURE = "Pass the content of a file that `etcd-cluster kit --out` has saved";
const DAMAGED = "is damaged: it was cut short or changed since it was saved. Pass another copy";

function whyNoKit(given: unknown): string {
    if (typeof given !== "string") return `is not text. ${CURE}, read with "utf8"`;
    if (isEncrypted(given)) return "is encrypted. Decrypt it with `age -d` first";
    if (given.includes("\0") && given.replaceAll("\0", "").includes(MARK)) return "is in UTF-16. Save it as UTF-8";
    if (given.trim() === "") return `is empty. ${CURE}`;
    return given.includes(`"${MARK}"`) ? DAMAGED : `is not a kit. ${CURE}`;
}
