import { readClock } from "../../etcd/metrics/port";
import { BACKDATE_MS } from "../../etcd/pki/pki";
import type { NodeLink } from "../run/fleet";

/** The skew that a machine may have when it joins, so the tolerance is never less. */
const LEAST_TOLERANCE_MS = 30_000;

/** The largest skew at which a new certificate is valid already, and not yet due for renewal. */
export function skewTolerance(lifetimeMs: number): number {
    return Math.min(BACKDATE_MS / 2, Math.max(LEAST_TOLERANCE_MS, lifetimeMs / 3));
}

/** How far our clock is ahead of the members', in milliseconds. Undefined if none tells its time. */
export async function measureSkew(running: NodeLink[]): Promise<number | undefined> {
    const asked = running.map(async (link) => {
        const theirs = await readClock(await link.metrics());
        return Date.now() - theirs;
    });
    const skews = (await Promise.all(asked.map((skew) => skew.catch(() => NaN)))).filter(Number.isFinite);
    // Take the median: one member with a wrong clock is no reason to distrust ours.
    return skews.sort((a, b) => Math.abs(a) - Math.abs(b))[Math.floor((skews.length - 1) / 2)];
}
