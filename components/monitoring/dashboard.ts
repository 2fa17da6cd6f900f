import { fields, parse, refuseUnknownArguments } from "../../spec/checks";
import type { Json } from "../../spec/node-spec";
import { plainArguments } from "../plain-data";
import { DEFAULT_SELECTOR, SELECTOR } from "./selector";

export interface DashboardArgs {
    /** PromQL label matchers for the members, as for `alertRules`. Default: `job=~"etcd(-.+)?"`. */
    selector?: string;
}

type Panel = [title: string, unit: string, expr: string, legend: string];

const MEMBERS = 'job="$job",namespace=~"$namespace"';
const KEEPERS = 'etcd_cluster=~"$keeper",namespace=~"$namespace"';
const of = (metric: string): string => `${metric}{${MEMBERS}}`;
const rateOf = (counter: string): string => `rate(${of(counter)}[$__rate_interval])`;
const slowest = (histogram: string): string =>
    `histogram_quantile(0.99, sum by (instance, le) (${rateOf(`${histogram}_bucket`)}))`;
const EACH = "{{instance}}";

const PANELS: Panel[] = [
    ["Has a leader", "bool", of("etcd_server_has_leader"), EACH],
    [
        "Leader changes in 15 minutes",
        "short",
        `max(increase(${of("etcd_server_leader_changes_seen_total")}[15m]))`,
        "changes",
    ],
    [
        "Database, of its quota",
        "percentunit",
        `${of("etcd_mvcc_db_total_size_in_bytes")} / ${of("etcd_server_quota_backend_bytes")}`,
        EACH,
    ],
    ["Database in use", "bytes", of("etcd_mvcc_db_total_size_in_use_in_bytes"), EACH],
    ["Proposals committed", "ops", `max(${rateOf("etcd_server_proposals_committed_total")})`, "proposals"],
    ["Memory", "bytes", of("process_resident_memory_bytes"), EACH],
    ["Writes to the log, 99th percentile", "s", slowest("etcd_disk_wal_fsync_duration_seconds"), EACH],
    ["Commits to the database, 99th percentile", "s", slowest("etcd_disk_backend_commit_duration_seconds"), EACH],
    ["Keeper's state", "bool", `max by (state) (etcd_keeper_state{${KEEPERS}})`, "{{state}}"],
    [
        "Keeper's repairs in an hour",
        "short",
        `sum by (repair, result) (increase(etcd_keeper_repairs_total{${KEEPERS}}[1h]))`,
        "{{repair}}: {{result}}",
    ],
    [
        "Members that the keeper sees serving",
        "bool",
        `min by (member) (etcd_keeper_member_serving{${KEEPERS}})`,
        "{{member}}",
    ],
    [
        "Time until members' certificates expire",
        "s",
        `min by (member) (etcd_keeper_certificate_expiry_timestamp_seconds{${KEEPERS}}) - time()`,
        "{{member}}",
    ],
];
const [WIDTH, HEIGHT] = [12, 8];

/** A Grafana dashboard for the members and their keepers. Import it as JSON, or put that in a ConfigMap that Grafana loads. */
export function dashboard(args: DashboardArgs = {}): Record<string, Json> {
    refuseUnknownArguments("dashboard()", args, ["selector"]);
    const { selector = DEFAULT_SELECTOR } = parse(fields({ selector: SELECTOR }), plainArguments(args, ["selector"]));
    const datasource = { type: "prometheus", uid: "${datasource}" };
    const variable = (name: string, query: string, isOptional = false): Json => ({
        type: "query",
        name,
        datasource,
        query,
        refresh: 2,
        sort: 1,
        ...(isOptional && { includeAll: true, allValue: ".*", current: { text: "All", value: "$__all" } }),
    });
    const members = `etcd_server_has_leader{${selector}}`;
    return {
        title: "etcd",
        uid: "pulumi-etcd-cluster",
        tags: ["etcd"],
        schemaVersion: 39,
        time: { from: "now-6h", to: "now" },
        templating: {
            list: [
                { type: "datasource", name: "datasource", query: "prometheus" },
                variable("job", `label_values(${members}, job)`),
                variable("namespace", `label_values(${members}, namespace)`, true),
                variable("keeper", "label_values(etcd_keeper_state, etcd_cluster)", true),
            ],
        },
        panels: PANELS.map(([title, unit, expr, legendFormat], index) => ({
            id: index + 1,
            type: "timeseries",
            title,
            datasource,
            gridPos: { x: (index % 2) * WIDTH, y: Math.floor(index / 2) * HEIGHT, w: WIDTH, h: HEIGHT },
            fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
            targets: [{ refId: "A", expr, legendFormat }],
        })),
    };
}
