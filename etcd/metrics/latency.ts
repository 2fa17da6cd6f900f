// How slow a member's disk and its links to its peers have been since it started, from its metrics.

const HISTOGRAMS = {
    walSync: "etcd_disk_wal_fsync_duration_seconds",
    commit: "etcd_disk_backend_commit_duration_seconds",
    peer: "etcd_network_peer_round_trip_time_seconds",
};

/** The time within which 99% of the samples fell, in milliseconds. Undefined if there is no sample yet. */
export type Latencies = Partial<Record<keyof typeof HISTOGRAMS, number>>;

export function latenciesIn(metrics: string): Latencies {
    return Object.fromEntries(Object.entries(HISTOGRAMS).map(([key, name]) => [key, slowestSeries(metrics, name)]));
}

/** The peers' histogram has a series for each peer. */
function slowestSeries(metrics: string, name: string): number | undefined {
    const series = new Map<string, { upTo: number; count: number }[]>();
    for (const [, labels = "", bound, count] of metrics.matchAll(
        new RegExp(`^${name}_bucket\\{(.*)le="(.+)"\\} (\\S+)$`, "gm"),
    )) {
        const upTo = bound === "+Inf" ? Infinity : Number(bound) * 1000;
        series.set(labels, [...(series.get(labels) ?? []), { upTo, count: Number(count) }]);
    }
    const all = [...series.values()].flatMap((buckets) => percentile99(buckets) ?? []);
    return all.length > 0 ? Math.max(...all) : undefined;
}

/** Interpolates inside the bucket, as Prometheus does, so the figure compares with that of an alert. */
function percentile99(buckets: { upTo: number; count: number }[]): number | undefined {
    const rank = 0.99 * (buckets.at(-1)?.count ?? 0);
    const index = buckets.findIndex(({ count }) => count >= rank);
    const [below = { upTo: 0, count: 0 }, bucket] = [buckets[index - 1], buckets[index]];
    if (rank === 0 || !bucket) return undefined;
    if (bucket.upTo === Infinity) return below.upTo;
    return below.upTo + ((bucket.upTo - below.upTo) * (rank - below.count)) / (bucket.count - below.count);
}
