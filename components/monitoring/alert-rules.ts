import type { KeeperState } from "../../reconciler/outcome";
import { minutesOf } from "../../spec/parts/backup";
import { fields, flag, parse, plain, readBy, refuseUnknownArguments } from "../../spec/checks";
import { plainArguments } from "../plain-data";
import { DEFAULT_SELECTOR, SELECTOR } from "./selector";

export interface AlertRulesArgs {
    /** PromQL label matchers for the members. Each `job` of each `namespace` counts as one cluster. Default: `job=~"etcd(-.+)?"`. */
    selector?: string;
    /** The cluster's `backup.every`. Default: no alerts on backups. */
    backupEvery?: string;
    /** Adds the alerts on Keepers, whose jobs are called `keeper-<name>`. Default: false. */
    keeper?: boolean;
}

export interface AlertRule {
    alert: string;
    expr: string;
    for: string;
    labels: { severity: "warning" | "critical" };
    annotations: { summary: string };
}

const NAMES: (keyof AlertRulesArgs)[] = ["selector", "backupEvery", "keeper"];
const ARGS = fields({
    selector: SELECTOR,
    keeper: plain(flag),
    backupEvery: plain(readBy(minutesOf, 'the value of `backup.every`, such as "6h"')),
});

/** A Prometheus rule file, which is also the `spec` of a PrometheusRule. Prometheus reads it as JSON too. */
export function alertRules(args: AlertRulesArgs = {}): { groups: { name: string; rules: AlertRule[] }[] } {
    refuseUnknownArguments("alertRules()", args, NAMES);
    const given = parse(ARGS, plainArguments(args, NAMES));
    const { selector = DEFAULT_SELECTOR, backupEvery: minutes, keeper } = given;
    const rules = [
        ...memberRules(selector),
        ...(minutes ? backupRules(selector, minutes) : []),
        ...(keeper ? keeperRules() : []),
    ];
    return { groups: [{ name: "etcd", rules }] };
}

function rule(alert: string, severity: "warning" | "critical", wait: string, expr: string, summary: string): AlertRule {
    return { alert, expr, for: wait, labels: { severity }, annotations: { summary } };
}

function memberRules(selector: string): AlertRule[] {
    const of = (metric: string): string => `${metric}{${selector}}`;
    const slowest = (histogram: string): string =>
        `histogram_quantile(0.99, sum by (job, namespace, instance, le) (rate(${of(`${histogram}_bucket`)}[5m])))`;
    // Prometheus stops scraping a pod that is gone, so the `up` metric alone would miss it.
    const peerIsGone = `sum by (job, namespace) (rate(${of("etcd_network_peer_sent_failures_total")}[2m])) > 0`;
    // A learner keeps reporting a leader that is gone, so only voters count.
    const voterHasLeader = `${of("etcd_server_has_leader")} * (1 - ${of("etcd_server_is_learner")})`;
    return [
        rule(
            "EtcdQuorumLost",
            "critical",
            "1m",
            `max by (job, namespace) (${voterHasLeader}) == 0 or max by (job, namespace) (${of("up")}) == 0 or absent(${of("up")})`,
            "No voter of {{ $labels.job }} is known to have a leader. `pulumi up` restarts them, or says how to recover.",
        ),
        rule(
            "EtcdMemberDown",
            "warning",
            "5m",
            `min by (job, namespace) (${of("up")}) == 0 or min by (job, namespace) (${of("etcd_server_has_leader")}) == 0 or ${peerIsGone}`,
            "A member of {{ $labels.job }} is down or cut off, so the quorum is at risk. `pulumi up` heals it.",
        ),
        rule(
            "EtcdLeaderChanges",
            "warning",
            "1m",
            `max by (job, namespace) (increase(${of("etcd_server_leader_changes_seen_total")}[15m])) > 4`,
            "{{ $labels.job }} has changed its leader more than four times in 15 minutes. Look at its disks and its network.",
        ),
        rule(
            "EtcdSlowFsync",
            "warning",
            "10m",
            `${slowest("etcd_disk_wal_fsync_duration_seconds")} > 0.1`,
            "One in a hundred writes to the log of {{ $labels.instance }} takes over 100 ms. It needs a faster disk.",
        ),
        rule(
            "EtcdSlowCommit",
            "warning",
            "10m",
            `${slowest("etcd_disk_backend_commit_duration_seconds")} > 0.25`,
            "One in a hundred commits to the database of {{ $labels.instance }} takes over 250 ms. It needs a faster disk.",
        ),
        rule(
            "EtcdNearQuota",
            "critical",
            "5m",
            `${of("etcd_mvcc_db_total_size_in_bytes")} / ${of("etcd_server_quota_backend_bytes")} > 0.8`,
            "The database of {{ $labels.instance }} is over 80% of its quota. Defragment it, or raise quota-backend-bytes.",
        ),
    ];
}

/** Members know that a snapshot was taken. Only the scheduler knows that it was uploaded. */
function backupRules(selector: string, everyMinutes: number): AlertRule[] {
    const window = `${2 * everyMinutes}m`;
    const taken = `grpc_server_handled_total{${selector},grpc_method="Snapshot",grpc_code="OK"}`;
    const cronJob = '{cronjob=~"pulumi-etcd-.+-backup-[0-9a-f]{8}"}';
    const lastSuccess = `kube_cronjob_status_last_successful_time${cronJob} or kube_cronjob_created${cronJob}`;
    return [
        rule(
            "EtcdBackupOverdue",
            "critical",
            "5m",
            `max by (job, namespace) (up{${selector}} offset ${window}) unless sum by (job, namespace) (increase(${taken}[${window}])) > 0`,
            `No snapshot of {{ $labels.job }} has been taken for ${window}.`,
        ),
        rule(
            "EtcdBackupFailing",
            "critical",
            "5m",
            `time() - (${lastSuccess}) > ${120 * everyMinutes} or ` +
                'node_systemd_unit_state{name=~"etcd-[0-9]+-[0-9a-f]+-backup.service",state="failed"} == 1',
            "The backup job {{ $labels.cronjob }}{{ $labels.name }} is not succeeding. Its log says why.",
        ),
    ];
}

/** The states in which a member or the cluster is known to be unwell. */
const UNHEALED = (
    ["repairing", "unhealed", "corrupt", "corruption", "alarm", "failed-join"] satisfies KeeperState[]
).join("|");

function keeperRules(): AlertRule[] {
    const each = (expr: string): string => `max by (job, namespace) (${expr})`;
    const scraped = 'up{job=~"keeper-.+"}';
    return [
        rule(
            "EtcdKeeperDown",
            "warning",
            "10m",
            `${each(scraped)} == 0 or absent(${scraped})`,
            "The keeper {{ $labels.job }} does not run, so nothing heals its cluster. `pulumi up` puts it back.",
        ),
        rule(
            "EtcdKeeperStandsStill",
            "warning",
            "30m",
            each(`etcd_keeper_state{state!~"healthy|${UNHEALED}"}`),
            "The keeper {{ $labels.job }} is paused, or stands still as after a `pulumi up` that failed. `etcd-cluster status` says why.",
        ),
        rule(
            "EtcdKeeperCannotHeal",
            "critical",
            "15m",
            `${each(`etcd_keeper_state{state=~"${UNHEALED}"}`)} or ${each("etcd_keeper_repairs_given_up > 0")}`,
            "The keeper {{ $labels.job }} has not healed its cluster. `etcd-cluster status` shows what it has tried.",
        ),
        rule(
            "EtcdKeeperBackupFailing",
            "critical",
            "5m",
            `${each("etcd_keeper_backup_failing")} == 1`,
            "The keeper {{ $labels.job }} cannot save its snapshots or the changes between them. `etcd-cluster status` says why.",
        ),
        rule(
            "EtcdKeeperBackupGap",
            "warning",
            "1m",
            `${each("(etcd_keeper_backup_gaps_total unless etcd_keeper_backup_gaps_total offset 1h) or increase(etcd_keeper_backup_gaps_total[1h])")} > 0`,
            "The keeper {{ $labels.job }} has found a gap in the continuous backup. `etcd-cluster snapshot list` shows what can be restored.",
        ),
        rule(
            "EtcdKeeperRepairsOften",
            "warning",
            "1m",
            `${each('increase(etcd_keeper_repairs_total{repair=~"start|rejoin"}[1h])')} > 3`,
            "The keeper {{ $labels.job }} has started or rejoined members more than three times in an hour. Look for the cause.",
        ),
    ];
}
