import { drop, filter } from "../bed/firewall";
import { ended } from "../bed/supervised";
import { faultsNamed } from "../faults";
import { ON_ANY_MEMBER, onEachRole, type Harm } from "../harms";
import type { Fault } from "../trial";
import { DATA_DIR } from "./host";
import type { MachineNode } from "./node";

const reboot: Harm<MachineNode> = async ({ node: { host, pid } }, trial) => {
    const { machine } = host;
    if (trial.random.chance(0.5)) {
        trial.note("in order");
        await machine.beginReboot();
        return () => machine.ready();
    }
    trial.note("by a power cut");
    await machine.powerOff();
    await ended(pid);
    return () => (machine.powerOn(), machine.ready());
};

/** The member still serves, so it counts towards a quorum. */
const cutSsh: Harm<MachineNode> = async ({ node }, trial) => {
    const link = `ip daddr ${node.host.machine.address} tcp dport 22`;
    const isSilent = trial.random.chance(0.5);
    trial.note(isSilent ? "silently" : "with resets");
    return isSilent ? drop(link) : filter(`${link} reject with tcp reset`);
};

const loseDisk: Harm<MachineNode> = async ({ node: { host } }) => {
    host.loseDisk();
    await host.machine.reboot();
    await host.machine.run(`if mountpoint -q ${DATA_DIR}; then echo "the disk has mounted" >&2; exit 1; fi`);
    return () => host.mountDisk();
};

/** A machine meets one of these at a time, since the next could find it off. */
function onEachIdleMachine(verb: string, harm: Harm<MachineNode>) {
    const busy: Harm<MachineNode> = async (victim, trial) => {
        const { host } = victim.node;
        host.isRebooting = true;
        const lift = await harm(victim, trial);
        return async () => {
            await lift?.();
            host.isRebooting = false;
        };
    };
    return onEachRole(verb, busy, ({ host }) => !host.isRebooting);
}

/** Their order gives the seeds their meaning. */
export const MACHINE_FAULTS: Record<string, Fault> = {
    ...onEachIdleMachine("reboot", reboot),
    ...faultsNamed("kill -9 of the CLI", "kill -9 of the provider"),
    ...onEachRole("cut SSH to", cutSsh),
    ...ON_ANY_MEMBER,
    ...onEachIdleMachine("a disk that does not mount on", loseDisk),
    ...faultsNamed("a dropped call or reply"),
};
