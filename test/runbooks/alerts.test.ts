import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alertRules } from "../../components/monitoring/alert-rules";
import { dashboard } from "../../components/monitoring/dashboard";
import { cronJobNameOf } from "../../components/platforms/kubernetes/cron-job";
import { Bed } from "../support/bed";
import { scratchFolder } from "../support/system/scratch";
import { until } from "../support/system/waiting";

const RULES = alertRules({ backupEvery: "10m", keeper: true });
const ALERTS = RULES.groups[0].rules;
const QUERIES = (dashboard().panels as { targets: { expr: string }[] }[]).map(({ targets }) => targets[0].expr);
const SNAPSHOTS = 'grpc_server_handled_total,grpc_method="Snapshot",grpc_code="OK"';
const CRON_JOB = `cronjob="${cronJobNameOf("main-x7kq")}"`;
const KEEPER_UP = 'up,job="keeper-main"';
const buckets = (name: string, fast: string) => ({
    [`${name}_bucket,le="0.008"`]: fast,
    [`${name}_bucket,le="1"`]: "0+100x60",
    [`${name}_bucket,le="+Inf"`]: "0+100x60",
});

/** An hour of one member, in promtool's notation. A name may go on with labels. */
const HEALTHY = {
    up: "1x60",
    etcd_server_has_leader: "1x60",
    etcd_server_is_learner: "0x60",
    etcd_server_leader_changes_seen_total: "1x50 2 3 4x8",
    etcd_network_peer_sent_failures_total: "7x60",
    etcd_mvcc_db_total_size_in_bytes: "79x60",
    etcd_server_quota_backend_bytes: "100x60",
    ...buckets("etcd_disk_wal_fsync_duration_seconds", "0+100x60"),
    ...buckets("etcd_disk_backend_commit_duration_seconds", "0+100x60"),
    [SNAPSHOTS]: "0+1x60",
    [KEEPER_UP]: "1x60",
    'etcd_keeper_state,state="healthy"': "1x60",
    'etcd_keeper_repairs_total,repair="renew"': "0+1x60",
    'etcd_keeper_repairs_total,repair="rejoin"': "0x30 1x30",
    etcd_keeper_repairs_given_up: "0x60",
    etcd_keeper_backup_failing: "0x60",
    etcd_keeper_backup_gaps_total: "0x60",
    [`kube_cronjob_created,${CRON_JOB}`]: "0x60",
    // Someone else's, which has never succeeded.
    'kube_cronjob_created,cronjob="postgres-backup-0123abcd"': "0x60",
    [`kube_cronjob_status_last_successful_time,${CRON_JOB}`]: "0+60x60",
};
const FAULTS: [firing: string[], series: object][] = [
    [[], {}],
    [["EtcdQuorumLost", "EtcdMemberDown"], { etcd_server_has_leader: "1x30 0x30" }],
    [["EtcdQuorumLost", "EtcdMemberDown"], { up: "1x30 0x30", etcd_server_has_leader: "1x30 stale" }],
    [["EtcdQuorumLost"], { up: "1x30 stale" }],
    [["EtcdQuorumLost"], { etcd_server_is_learner: "1x60" }],
    [["EtcdMemberDown"], { etcd_network_peer_sent_failures_total: "0+600x60" }],
    [["EtcdLeaderChanges"], { etcd_server_leader_changes_seen_total: "0+1x60" }],
    [["EtcdSlowFsync"], buckets("etcd_disk_wal_fsync_duration_seconds", "0+90x60")],
    [["EtcdSlowCommit"], buckets("etcd_disk_backend_commit_duration_seconds", "0+90x60")],
    [["EtcdNearQuota"], { etcd_mvcc_db_total_size_in_bytes: "81x60" }],
    [["EtcdKeeperDown"], { [KEEPER_UP]: "1x30 0x30" }],
    [["EtcdKeeperDown"], { [KEEPER_UP]: "1x30 stale" }],
    [["EtcdKeeperStandsStill"], { 'etcd_keeper_state,state="unfinished-run"': "_x20 1x40" }],
    [[], { 'etcd_keeper_state,state="unfinished-run"': "_x50 1x10" }],
    [["EtcdKeeperCannotHeal"], { 'etcd_keeper_state,state="unhealed"': "_x30 1x30" }],
    [["EtcdKeeperCannotHeal"], { etcd_keeper_repairs_given_up: "0x30 1x30" }],
    [["EtcdKeeperBackupFailing"], { etcd_keeper_backup_failing: "0x30 1x30" }],
    [["EtcdKeeperBackupGap"], { etcd_keeper_backup_gaps_total: "0x30 1x30" }],
    // A keeper finds most gaps as it starts, before it is first scraped.
    [["EtcdKeeperBackupGap"], { etcd_keeper_backup_gaps_total: "_x30 1x30" }],
    [["EtcdKeeperRepairsOften"], { 'etcd_keeper_repairs_total,repair="rejoin"': "0+0.1x60" }],
    [["EtcdBackupOverdue"], { [SNAPSHOTS]: "0+1x20 20x40" }],
    [["EtcdBackupFailing"], { [`kube_cronjob_status_last_successful_time,${CRON_JOB}`]: "_x60" }],
    [
        ["EtcdBackupFailing"],
        { 'node_systemd_unit_state,name="etcd-2380-ab12cd-backup.service",state="failed"': "1x60" },
    ],
];

test("promtool takes the rules, and each fires on its fault and on no other", (context) => {
    const cwd = scratchFolder(context);
    const tests = FAULTS.map(([firing, series]) => ({
        interval: "1m",
        input_series: Object.entries({ ...HEALTHY, ...series }).map(([key, values]) => {
            const [name, ...labels] = key.split(",");
            const job = key === KEEPER_UP ? [] : ['job="etcd-main"'];
            return { series: `${name}{${[...job, 'instance="a"', ...labels]}}`, values };
        }),
        promql_expr_test: [
            {
                expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
                eval_time: "60m",
                exp_samples: firing.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
            },
        ],
    }));
    writeFileSync(join(cwd, "rules.json"), JSON.stringify(RULES));
    writeFileSync(join(cwd, "tests.json"), JSON.stringify({ rule_files: ["rules.json"], tests }));
    for (const command of ["check rules rules.json", "test rules tests.json"]) {
        const { status, stdout, stderr } = spawnSync("promtool", command.split(" "), { cwd, encoding: "utf8" });
        expect(status, stdout + stderr).toBe(0);
    }
    expect(new Set(FAULTS.flatMap(([firing]) => firing))).toEqual(new Set(ALERTS.map(({ alert }) => alert)));
});

test("promtool takes every query of the dashboard", (context) => {
    const cwd = scratchFolder(context);
    const rules = QUERIES.map((expr, index) => ({
        record: `panel${index}`,
        expr: expr.replaceAll("$__rate_interval", "5m"),
    }));
    writeFileSync(join(cwd, "rules.json"), JSON.stringify({ groups: [{ name: "dashboard", rules }] }));
    const { status, stdout, stderr } = spawnSync("promtool", ["check", "rules", "rules.json"], {
        cwd,
        encoding: "utf8",
    });
    expect([status, stdout + stderr]).toEqual([0, expect.stringContaining("12 rules found")]);
});

test.concurrent.for(["3.5.36", "3.6.17", "3.7.4"])(
    "etcd %s has every metric that they read",
    async (version, context) => {
        const bed = await Bed.running(context, "a b", { version });
        const page = async () => (await fetch(`${bed.urls("a")[0]}/metrics`)).text();
        const peersFailures = "etcd_network_peer_sent_failures_total";
        // The keeper's tests look for its metrics.
        const queries = [...ALERTS.map(({ expr }) => expr), ...QUERIES];
        const metrics = new Set(
            queries.flatMap((expr) => expr.match(/\b(etcd|grpc|process)_(?!keeper)\w+(?=\{)/g) ?? []),
        );
        const before = await page();
        for (const metric of metrics)
            if (metric !== peersFailures) expect(before).toMatch(new RegExp(`^${metric}[ {]`, "m"));
        // From zero, or the first snapshot would be no increase.
        expect(before).toMatch(/^grpc_server_handled_total\{grpc_code="OK",grpc_method="Snapshot".* 0$/m);
        await bed.kill("b");
        await until("a counts failures to reach b", async () => (await page()).includes(`${peersFailures}{`));
    },
);
