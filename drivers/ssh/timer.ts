// A systemd timer that takes snapshots. Every member has one, but only the leader's takes them.
import { createHash } from "node:crypto";
import type { Ports } from "../../etcd/config/ports";
import type { Paths } from "./paths";
import { quote } from "../../base/quote";
import { exclusively, valuesOf, writeFile } from "./scripts";
import type { Session } from "./connection/session";
import { backupUnits } from "./unit";

export interface TimerJob {
    everyMinutes: number;
    /** `upload.sh` and what it reads, and with TLS `ca.crt` and `client.pem`. */
    files: Record<string, string>;
}

/** Identifies the resource that installed a timer, since two resources can use the same files. */
export interface TimerOwner {
    /** Undefined for a timer installed before stamps existed. Its `upload.sh` then at least identifies the cluster. */
    stamp?: string;
    job: TimerJob;
}

/** Just over the unit's own timeout of one hour. */
const RUN_MS = 61 * 60_000;
const LOG_LINES = 20;
/** The stamp is a line of `run.sh`, so installing another timer overwrites it. */
const STAMP = "# stamp ";

const folderOf = ({ settings }: Paths): string => `${settings}/backup`;
/** While this file is there, the job runs on a follower too. */
const trialFlagOf = ({ name }: Paths): string => `/run/${name}-backup.trial`;
const metricsOf = (ports: Ports): string =>
    `curl -q -fsS --noproxy '*' --max-time 20 http://127.0.0.1:${ports.metrics}/metrics`;
const LEADS = "etcd_server_is_leader 1";

export async function installTimer(
    session: Session,
    paths: Paths,
    ports: Ports,
    version: string,
    job: TimerJob,
    stamp?: string,
): Promise<void> {
    const { name, programs, home } = paths;
    const folder = folderOf(paths);
    const tls =
        "ca.crt" in job.files ? `--cacert ${folder}/ca.crt --cert ${folder}/client.pem --key ${folder}/client.pem` : "";
    const etcdctl = `${programs}/etcdctl-${version} --endpoints ${tls ? "https" : "http"}://127.0.0.1:${ports.client} ${tls}`;
    const script = `${stamp ? `${STAMP}${stamp}\n` : ""}set -eu
metrics=$(${metricsOf(ports)})
case $metrics in *"${LEADS}"*) ;; *) [ -e ${trialFlagOf(paths)} ] || exit 0 ;; esac
file=${quote(`${home}/snapshot.db`)}
trap 'rm -f "$file" "$file.part"' EXIT
${etcdctl} snapshot save "$file"
sh ${folder}/upload.sh "$file"
`;
    const files = Object.entries({ ...job.files, "run.sh": script }).map(([file, text]) =>
        writeFile(`${folder}/${file}`, text, { owner: name, mode: "640" }),
    );
    const units = Object.entries(backupUnits(paths, `${folder}/run.sh`, job.everyMinutes)).map(([kind, text]) =>
        writeFile(`/etc/systemd/system/${name}-backup.${kind}`, text),
    );
    await session.run(
        exclusively(
            paths,
            `command -v curl >/dev/null || { echo "it lacks curl. Install it" >&2; exit 1; }
            install -d -m 750 -g ${name} ${folder}
            ${[...files, ...units].join("\n")}
            systemctl -q enable ${name}-backup.timer; systemctl restart ${name}-backup.timer`,
        ),
    );
}

export async function hasTimerOf(session: Session, paths: Paths, owner: TimerOwner): Promise<boolean> {
    return valuesOf(await session.run(`if ${isOwnedBy(paths, owner)}; then echo owned=yes; fi`), "owned").length > 0;
}

/** Leaves any other timer as it is. */
export async function removeTimerOf(session: Session, paths: Paths, owner: TimerOwner): Promise<void> {
    const removal = `if ${isOwnedBy(paths, owner)}; then ${removeTimerScript(paths)}; fi`;
    // Locking creates a file, which must not reappear on a machine whose node has been erased.
    await session.run(`[ -d ${folderOf(paths)} ] || exit 0\n${exclusively(paths, removal)}`);
}

/** A shell condition. */
function isOwnedBy(paths: Paths, { stamp, job }: TimerOwner): string {
    const folder = folderOf(paths);
    if (stamp) return `grep -qsxF ${quote(STAMP + stamp)} ${folder}/run.sh`;
    const sha256 = createHash("sha256")
        .update(job.files["upload.sh"] ?? "")
        .digest("hex");
    return `! grep -qs '^${STAMP}' ${folder}/run.sh && sha256sum ${folder}/upload.sh 2>/dev/null | grep -q ^${sha256}`;
}

/** Whether this machine's member is the leader. */
export async function leads(session: Session, ports: Ports): Promise<boolean> {
    return (await session.run(metricsOf(ports))).includes(LEADS);
}

/** Runs the timer's own unit now, whether or not its member leads. */
export async function runTimerJob(session: Session, paths: Paths): Promise<{ succeeded: boolean; output: string }> {
    const [unit, flag] = [`${paths.name}-backup.service`, trialFlagOf(paths)];
    // `restart`, because `start` would join a run that the timer has already begun, perhaps with the old files.
    const printed = await session.run(
        `since=$(date +%s.%6N); touch ${flag}
        if said=$(systemctl restart ${unit} 2>&1); then echo succeeded; else echo failed; fi
        rm -f ${flag}; journalctl --sync || true
        log=$(journalctl -q --no-pager -o cat -n ${LOG_LINES} -u ${unit} --since "@$since" || true)
        printf '%s\\n' "\${log:-$said}"`,
        RUN_MS,
    );
    const [result, ...lines] = printed.trim().split("\n");
    return { succeeded: result === "succeeded", output: lines.join("\n") };
}

export function removeTimerScript(paths: Paths): string {
    const { name } = paths;
    const units = `${name}-backup.timer ${name}-backup.service`;
    return `if [ -e /etc/systemd/system/${name}-backup.timer ]; then
        systemctl stop ${units}; systemctl reset-failed ${units} 2>/dev/null || true
        rm -f /etc/systemd/system/timers.target.wants/${name}-backup.timer /etc/systemd/system/${name}-backup.*
        rm -f /var/lib/systemd/timers/stamp-${name}-backup.timer; systemctl daemon-reload
    fi; rm -rf ${folderOf(paths)} ${trialFlagOf(paths)}`;
}
