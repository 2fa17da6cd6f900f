import type { Paths } from "../paths";
import { sandboxOf } from "../unit";

export function backupUnits(
    { name, home }: Paths,
    script: string,
    everyMinutes: number,
): Record<"service" | "timer", string> {
    const times =
        everyMinutes < 60 ? `*:0/${everyMinutes}` : everyMinutes < 24 * 60 ? `0/${everyMinutes / 60}:0` : "0:0";
    return {
        service: `[Unit]
Description=A snapshot of etcd, managed by pulumi-etcd-cluster

[Service]
Type=oneshot
User=${name}
Group=${name}
ExecStart=/bin/sh ${script}
TimeoutStartSec=1h
UMask=0077
${sandboxOf(home)}`,
        timer: `[Timer]
OnCalendar=*-*-* ${times} UTC
AccuracySec=1s

[Install]
WantedBy=timers.target
`,
    };
}
