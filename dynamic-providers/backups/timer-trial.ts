// Runs the backup timer's job once, as a trial.
import { leads, runTimerJob } from "../../drivers/ssh/backup/trial";
import type { Run } from "../host/run";
import { reach, type TimerMachine } from "./timer-machine";

/** Uses the leader's machine, because only the leader's timer takes snapshots. */
export async function tryTimer(
    machines: TimerMachine[],
    run: Run,
): Promise<{ place: string; succeeded: boolean; output: string }> {
    const leading = await Promise.all(
        machines
            .map((machine) => reach(machine, run))
            .map(({ session, options }) => leads(session, options.ports).catch(() => false)),
    );
    const leader = machines[leading.indexOf(true)];
    const machine = leader ?? machines[0];
    if (!machine) throw new Error("the cluster has no machine");
    const { session, paths } = reach(machine, run);
    const result = await runTimerJob(session, paths);
    if (result.succeeded && !leader) {
        run.log(
            "warning",
            "No member with a backup timer leads, and only the leader's timer acts. If an adopted member leads, " +
                "set `adopt.retire`, or hand over with `etcdctl move-leader`.",
        );
    }
    return { ...result, place: `on ${machine.node.name}` };
}
