// A systemd timer that takes snapshots. Every member has one, but only the leader's takes them.
import { hash } from "node:crypto";
import type { Ports } from "../../../etcd/config/ports";
import { quote } from "../../../base/quote";
import { faultsOfAccess, printAccessScript, readOnlyRules } from "../installed/access";
import { isIntact } from "../installed/programs";
import { faultOfUnit, printUnitScript, putUnitScript, stopUnitScript, type Unit } from "../installed/units";
import type { Paths } from "../paths";
import { exclusively, valuesOf, writeFiles } from "../scripts";
import type { Session } from "../connection/session";
import { backupUnits } from "./units";

export interface TimerJob {
    everyMinutes: number;
    /** `upload.sh` and what it reads, and etcdctl's login: `ca.crt`, `client.pem` or `user`. */
    files: Record<string, string>;
}

/** Identifies the resource that installed a timer, since two resources can use the same files. */
export interface TimerOwner {
    /** Undefined for a timer installed before stamps existed. Its `upload.sh` then at least identifies the cluster. */
    stamp?: string;
    job: TimerJob;
}

/** The stamp is a line of `run.sh`, so installing another timer overwrites it. */
const STAMP = "# stamp ";

const folderOf = ({ settings }: Paths): string => `${settings}/backup`;
/** While this file is there, the job runs on a follower too. */
export const trialFlagOf = ({ name }: Paths): string => `/run/${name}-backup.trial`;
export const metricsOf = (ports: Ports): string =>
    `curl -q -fsS --noproxy '*' --max-time 20 http://127.0.0.1:${ports.metrics}/metrics`;
export const LEADS = "etcd_server_is_leader 1";

/** A timer as it is on one machine. */
export interface Timer extends TimerOwner {
    paths: Paths;
    ports: Ports;
    version: string;
}

const etcdctlOf = ({ paths, version }: Timer): string => `${paths.programs}/etcdctl-${version}`;

function filesOf(timer: Timer): Record<string, string> {
    const { paths, ports, job, stamp } = timer;
    const folder = folderOf(paths);
    const certificate = "client.pem" in job.files ? ` --cert ${folder}/client.pem --key ${folder}/client.pem` : "";
    const tls = "ca.crt" in job.files ? `--cacert ${folder}/ca.crt${certificate}` : "";
    // Any user of the machine can read a command line.
    const user = "user" in job.files ? `ETCDCTL_USER=$(cat ${folder}/user) ` : "";
    const etcdctl = `${user}${etcdctlOf(timer)} --endpoints ${tls ? "https" : "http"}://127.0.0.1:${ports.client} ${tls}`;
    const script = `${stamp ? `${STAMP}${stamp}\n` : ""}set -eu
metrics=$(${metricsOf(ports)})
case $metrics in *"${LEADS}"*) ;; *) [ -e ${trialFlagOf(paths)} ] || exit 0 ;; esac
file=${quote(`${paths.home}/snapshot.db`)}
trap 'rm -f "$file" "$file.part"' EXIT
${etcdctl} snapshot save "$file"
sh ${folder}/upload.sh "$file"
`;
    return { ...job.files, "run.sh": script };
}

function unitsOf({ paths, job }: Timer): Unit[] {
    const { service, timer } = backupUnits(paths, `${folderOf(paths)}/run.sh`, job.everyMinutes);
    return [
        { name: `${paths.name}-backup.service`, text: service },
        { name: `${paths.name}-backup.timer`, text: timer, wantedBy: "timers.target" },
    ];
}

export async function installTimer(session: Session, timer: Timer): Promise<void> {
    const { paths } = timer;
    const [{ name }, folder] = [paths, folderOf(paths)];
    const files = writeFiles(
        Object.entries(filesOf(timer)).map(([file, text]) => [`${folder}/${file}`, text]),
        { owner: name, mode: "640" },
    );
    await session.run(
        exclusively(
            paths,
            `command -v curl >/dev/null || { echo "the machine does not have curl. Install it" >&2; exit 1; }
            install -d -m 750 -g ${name} ${folder}
            ${[files, ...unitsOf(timer).map(putUnitScript)].join("\n")}
            systemctl restart ${name}-backup.timer`,
        ),
    );
}

/** How the machine differs from what `installTimer` left there. */
export async function driftOfTimer(session: Session, timer: Timer): Promise<string[]> {
    const { paths, stamp } = timer;
    const [folder, files, units, etcdctl] = [folderOf(paths), filesOf(timer), unitsOf(timer), etcdctlOf(timer)];
    const rules = readOnlyRules(paths, folder, Object.keys(files));
    const printSum = (file: string, index: number): string =>
        `if [ -f ${quote(file)} ]; then echo "sum${index}=$(sha256sum <${quote(file)})"; fi`;
    const output = await session.run(`
        ${Object.keys(files)
            .map((file, index) => printSum(`${folder}/${file}`, index))
            .join("\n")}
        ${units.map(printUnitScript).join("\n")}
        ${printAccessScript(rules)}
        if ${isOwnedBy(paths, timer)}; then echo is=owned; fi
        if systemctl -q is-active ${paths.name}-backup.timer; then echo is=active; fi
        if ${isIntact(etcdctl)} && [ -n "$(find -L ${etcdctl} -perm -005)" ]; then echo is=intact; fi`);
    const is = valuesOf(output, "is");
    return [
        ...units.flatMap((unit) => {
            const fault = faultOfUnit(output, unit);
            return fault ? `${unit.name} ${fault}` : [];
        }),
        ...(is.includes("active") ? [] : ["the timer is stopped"]),
        ...Object.entries(files).flatMap(([file, text], index) => {
            const [sum] = valuesOf(output, `sum${index}`);
            if (sum === undefined) return `${folder}/${file} is missing`;
            // The release that had no stamps wrote another `run.sh`.
            const isOurs = file === "run.sh" && !stamp ? is.includes("owned") : sum.startsWith(hash("sha256", text));
            return isOurs ? [] : `${folder}/${file} was changed`;
        }),
        ...(is.includes("intact") ? [] : [`${etcdctl} is missing or was changed`]),
        ...faultsOfAccess(output, rules),
    ];
}

/** Leaves any other timer as it is. */
export async function removeTimerOf(session: Session, paths: Paths, owner: TimerOwner): Promise<void> {
    // With no `run.sh`, what is left of a timer is nobody's, and could only fail.
    const isOurs = `{ [ ! -e ${folderOf(paths)}/run.sh ] || { ${isOwnedBy(paths, owner)}; }; }`;
    const removal = `if ${isOurs}; then ${removeTimerScript(paths)}; fi`;
    // Locking creates a file, which must not reappear on a machine whose node has been erased.
    await session.run(`[ -d ${paths.settings} ] || exit 0\n${exclusively(paths, removal)}`);
}

/** A shell condition. */
function isOwnedBy(paths: Paths, { stamp, job }: TimerOwner): string {
    const folder = folderOf(paths);
    if (stamp) return `grep -qsxF ${quote(STAMP + stamp)} ${folder}/run.sh`;
    const sha256 = hash("sha256", job.files["upload.sh"] ?? "");
    return `! grep -qs '^${STAMP}' ${folder}/run.sh && sha256sum ${folder}/upload.sh 2>/dev/null | grep -q ^${sha256}`;
}

export function removeTimerScript(paths: Paths): string {
    const { name } = paths;
    const [timer, service] = [`${name}-backup.timer`, `${name}-backup.service`];
    return `if [ -e /etc/systemd/system/${timer} ] || [ -e /etc/systemd/system/${service} ] || [ -d ${folderOf(paths)} ]; then
        ${stopUnitScript(timer)}; ${stopUnitScript(service)}
        systemctl reset-failed ${timer} ${service} 2>/dev/null || true
        rm -f /etc/systemd/system/timers.target.wants/${name}-backup.timer /etc/systemd/system/${timer} /etc/systemd/system/${service}
        rm -f /var/lib/systemd/timers/stamp-${name}-backup.timer; systemctl daemon-reload
    fi; rm -rf ${folderOf(paths)} ${trialFlagOf(paths)}`;
}
