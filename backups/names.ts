// A snapshot's name says where it comes from, when it was taken and why. Names are a stored format.

/** Why a snapshot was taken. It is the last word of the file's name. */
export type Occasion = "manual" | "scheduled" | "initial" | "upgrade" | "restore" | "recovery" | "destroy";

export interface Origin {
    /** The Cluster's name. */
    slug: string;
    /** Its first digits identify this Cluster's snapshots, even after a rename. */
    token: string;
    /** From `stackLabelOf`. Undefined in a state of format 1, whose snapshots name neither a stack nor a cluster id. */
    stack?: string;
    clusterId: string;
}

export interface SnapshotName {
    name: string;
    slug: string;
    tokenDigits: string;
    stack?: string;
    clusterId?: string;
    /** In milliseconds since 1970. */
    takenAt: number;
    /** For an upgrade, the version that the cluster ran before. For a destroy, the program's `restore` at that time. */
    note?: string;
    occasion: string;
    /** Of a keeper's snapshot: a digest of what it was set up with. */
    mark?: string;
    /** Set on a base snapshot of a continuous backup. The snapshot's revision is between these two. */
    revisions?: Record<"low" | "high", number>;
}

const NAME = /^(.+?)-([\da-f]{8})-(?:([^-]+\.[^-]+)-([\da-f]+)-)?(\d{8}T\d{9}Z)(?:-([^-]+))?-([a-z]+)\.db(?:\.age)?$/;
const KEEPERS_NOTE = /^k([\da-f]{6})(?:_r(\d+)_(\d+))?$/;
const TIME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z$/;
/** Leaves room for the rest in a file name of 255 bytes. */
const LABEL_LENGTH = 50;

export const digitsOf = (token: string): string => token.slice(0, 8);

export const compactTime = (time: number): string => new Date(time).toISOString().replace(/[-:.]/g, "");
export const timeIn = (compact: string): number => Date.parse(compact.replace(TIME, "$1-$2-$3T$4:$5:$6.$7Z"));

export const keepersNoteOf = (mark: string, revisions: SnapshotName["revisions"]): string =>
    `k${mark}${revisions ? `_r${revisions.low}_${revisions.high}` : ""}`;

/** The label has no dash, since dashes separate the parts of a name. */
export function stackLabelOf(project: string, stack: string): string {
    return [project, stack].map((name) => name.replace(/\W/g, "_").slice(0, LABEL_LENGTH)).join(".");
}

/** The part of a name before its time. */
export function namePrefixOf({ slug, token, stack, clusterId }: Origin): string {
    return `${slug}-${digitsOf(token)}-${stack ? `${stack}-${clusterId}-` : ""}`;
}

export function newName(origin: Origin, occasion: Occasion, note?: string): string {
    return `${namePrefixOf(origin)}${compactTime(Date.now())}${note ? `-${note}` : ""}-${occasion}.db`;
}

/** Takes a name, a path or a URL. Undefined for a file that this package did not name. */
export function parseName(location: string): SnapshotName | undefined {
    const name = location.slice(location.lastIndexOf("/") + 1);
    const [, slug, tokenDigits = "", stack, clusterId, time = "", note, occasion = ""] = NAME.exec(name) ?? [];
    if (slug === undefined) return undefined;
    const [, mark, low, high] = KEEPERS_NOTE.exec(note ?? "") ?? [];
    const revisions = low === undefined ? undefined : { low: Number(low), high: Number(high) };
    return { name, slug, tokenDigits, stack, clusterId, takenAt: timeIn(time), note, occasion, mark, revisions };
}

export type Base = SnapshotName & Required<Pick<SnapshotName, "revisions">>;
export const isBase = (name: SnapshotName | undefined): name is Base => name?.revisions !== undefined;
