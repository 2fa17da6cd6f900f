// Runs an operator's command on a machine. `reboot` returns before the machine goes down, and its member would pass a
// gate in that moment. So the command counts as running until the machine has nothing of it left to do.
import { messageOf } from "../../../base/errors";
import { quote } from "../../../base/quote";
import { until } from "../../../base/until";
import type { MachineCommand } from "../../driver";
import type { Session } from "../connection/session";
import type { Paths } from "../paths";
import { valuesOf } from "../scripts";
import { stream } from "./stream";

const POLL_MS = 500;
const LOOK_MS = 15_000;
/** From here up, a shell's exit code means that a signal has ended its command. */
const SIGNALLED = 128;

const scopeOf = ({ name }: Paths): string => `${name}-command.scope`;
/** In memory, so a reboot removes it. */
const markOf = ({ name }: Paths): string => `/run/${name}.command`;

export async function execute(session: Session, paths: Paths, member: string, command: MachineCommand): Promise<void> {
    const { line, deadlineMs, onText } = command;
    const deadline = performance.now() + deadlineMs;
    // The scope holds whatever the command leaves in the background. systemd-run may expand variables in its arguments.
    const script = `touch ${markOf(paths)}; cd /; export ETCD_MEMBER=${quote(member)} ETCD_COMMAND=${quote(line)}
        exec systemd-run -q --scope --collect --unit=${scopeOf(paths)} sh -c 'eval "$ETCD_COMMAND"'`;
    const code = await stream(session, script, deadlineMs, onText);

    let seen: BusyState = { busy: "its machine has not answered" };
    const isSettled = async (): Promise<boolean> => {
        seen = await readBusyState(session, paths).catch((error: unknown) => ({
            busy: `its machine cannot be reached (${messageOf(error)})`,
        }));
        return seen.busy === undefined;
    };
    if (!(await until(isSettled, Math.max(0, deadline - performance.now()), POLL_MS)))
        throw new Error(`after ${deadlineMs / 1000} s, ${seen.busy ?? ""}`);
    await session.run(`rm -f ${markOf(paths)}`);

    // A reboot ends the command that asked for it.
    if (code === 0 || (seen.hasRebooted && (code ?? SIGNALLED) >= SIGNALLED)) return;
    throw new Error(code === undefined ? "it was cut off, and its result is not known" : `it ended with code ${code}`);
}

interface BusyState {
    busy?: string;
    hasRebooted?: boolean;
}

export async function readBusyState(session: Session, paths: Paths): Promise<BusyState> {
    // A machine that is going down or coming up turns logins away, and we must not back off from that.
    await session.connect({ afresh: true });
    const logind = "org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager";
    // In the order in which one leads to the next, so that none slips between two checks.
    const output = await session.run(
        `if systemctl -q is-active ${scopeOf(paths)}; then echo "busy=a process of the command still runs"; fi
        if [ -e /run/systemd/shutdown/scheduled ]; then echo "busy=a reboot is still scheduled"; fi
        if busctl get-property ${logind} PreparingForShutdown 2>/dev/null | grep -q true; then echo "busy=its machine is about to go down"; fi
        case $(systemctl is-system-running || true) in
            running | degraded | starting) ;;
            *) echo "busy=its machine is going down or coming up" ;;
        esac
        [ -e ${markOf(paths)} ] || echo rebooted=yes`,
        LOOK_MS,
    );
    return { busy: valuesOf(output, "busy")[0], hasRebooted: valuesOf(output, "rebooted").length > 0 };
}
