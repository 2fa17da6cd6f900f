// Which segments make an unbroken chain of revisions. They may overlap, as when an upload was tried again.
import type { Segment } from "./segment";

export interface Range {
    first: number;
    last: number;
}

export interface Chain<Kind extends Segment = Segment> {
    /** From the top down to the gap, each with the part of it that is needed. */
    links: (Range & { segment: Kind })[];
    /** The highest revisions that no segment has. */
    gap?: Range;
}

export function chainOf<Kind extends Segment>(segments: Kind[], { first, last }: Range): Chain<Kind> {
    const links: Chain<Kind>["links"] = [];
    let needed = last;
    for (const segment of segments.toSorted((a, b) => b.last - a.last)) {
        if (needed < first) break;
        if (segment.first > Math.min(needed, segment.last)) continue;
        if (segment.last < needed) return { links, gap: { first: Math.max(first, segment.last + 1), last: needed } };
        links.push({ segment, first: Math.max(first, segment.first), last: needed });
        needed = segment.first - 1;
    }
    return { links, gap: needed < first ? undefined : { first, last: needed } };
}

/** The highest revision that the segments reach from `start` with no gap. */
export function reachOf(segments: Segment[], start: number): number {
    return segments
        .toSorted((a, b) => a.first - b.first)
        .reduce((reach, { first, last }) => (first <= reach + 1 ? Math.max(reach, last) : reach), start);
}

export const rangeText = ({ first, last }: Range): string =>
    first === last ? `revision ${first}` : `the revisions ${first} to ${last}`;
