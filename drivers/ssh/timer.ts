// A systemd timer that takes snapshots. Every member has one, and the leader's acts.
import type { Ports } from "../../etcd/ports";
import type { Paths } from "./paths";
import { quote } from "./quote";
import { exclusively, writeFile } from "./scripts";
import type { Session } from "./session";
import { backupUnits } from "./unit";

export interface TimerJob {
    everyMinutes: number;
    /** `upload.sh` and what it reads, and with TLS `ca.crt` and `client.pem`. */
    files: Record<string, string>;
}

export async function installTimer(
    session: Session,
    paths: Paths,
    ports: Ports,
    version: string,
    job: TimerJob,
): Promise<void> {
    const { name, settings, programs, home } = paths;
    const folder = `${settings}/backup`;
    const tls =
        "ca.crt" in job.files ? `--cacert ${folder}/ca.crt --cert ${folder}/client.pem --key ${folder}/client.pem` : "";
    const etcdctl = `${programs}/etcdctl-${version} --endpoints ${tls ? "https" : "http"}://127.0.0.1:${ports.client} ${tls}`;
    const script = `set -eu
metrics=$(curl -q -fsS --noproxy '*' --max-time 20 http://127.0.0.1:${ports.metrics}/metrics)
case $metrics in *"etcd_server_is_leader 1"*) ;; *) exit 0 ;; esac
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
            `curl --help all 2>/dev/null | grep -q aws-sigv4 || { echo "it lacks curl 7.75 or later. Install it" >&2; exit 1; }
            install -d -m 750 -g ${name} ${folder}
            ${[...files, ...units].join("\n")}
            systemctl -q enable ${name}-backup.timer; systemctl restart ${name}-backup.timer`,
        ),
    );
}

export function removeTimerScript({ name, settings }: Paths): string {
    const units = `${name}-backup.timer ${name}-backup.service`;
    return `if [ -e /etc/systemd/system/${name}-backup.timer ]; then
        systemctl stop ${units}; systemctl reset-failed ${units} 2>/dev/null || true
        rm -f /etc/systemd/system/timers.target.wants/${name}-backup.timer /etc/systemd/system/${name}-backup.*
        rm -f /var/lib/systemd/timers/stamp-${name}-backup.timer; systemctl daemon-reload
    fi; rm -rf ${settings}/backup`;
}
