import type { Ports } from "../../../etcd/config/ports";
import type { Paths } from "../paths";
import type { Session } from "../connection/session";
import { trialFlagOf, metricsOf, LEADS } from "./timer";

/** Just over the unit's own timeout of one hour. */
const RUN_MS = 61 * 60_000;
const LOG_LINES = 20;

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
