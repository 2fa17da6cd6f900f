// A node's etcd process, as systemd runs it.
import type { NodeState } from "../driver";
import { stopUnitScript } from "./installed/units";
import type { Paths } from "./paths";
import { valuesOf } from "./scripts";

/** Leaves the process id in `$pid`, or 0. */
export function printProcessScript({ unit }: Paths): string {
    return `shown=$(systemctl show -p ActiveState -p SubState -p Result -p ExecMainStatus -p Job -p MainPID ${unit})
        echo "$shown"; pid=\${shown##*MainPID=}; pid=\${pid%%[!0-9]*}`;
}

/** `output` is that of a script with `printProcessScript` in it. */
export function processIn(output: string): Pick<NodeState, "running" | "problem"> {
    const value = (name: string): string => valuesOf(output, name)[0] ?? "";
    const result = value("Result");
    const isUp =
        ["active", "activating", "deactivating"].includes(value("ActiveState")) &&
        !value("SubState").startsWith("auto-restart");
    // A queued systemd job, as at boot, is about to start etcd.
    const running = isUp || Number(value("Job")) > 0;
    const reason =
        result === "exit-code"
            ? `etcd exited with code ${value("ExecMainStatus")}`
            : `systemd ended it with the result ${result}`;
    return { running, problem: running || result === "success" ? undefined : { reason, lasting: false } };
}

/** A frozen process is killed. If it were woken, it would act on what it knew before, and take seconds to end. */
export function stopScript({ unit }: Paths): string {
    return `pid=$(systemctl show -p MainPID ${unit} 2>/dev/null || true); pid=\${pid#*=}
        if grep -qs '^State:.T' /proc/$pid/status; then kill -KILL $pid || true; fi
        ${stopUnitScript(unit)}`;
}
