// A machine with a data disk, ready to be a host.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Machine, takeNumber } from "../../../tools/vms/machines";

export const DATA_DIR = "/srv/disk";
const MOUNT_UNIT = "srv-disk.mount";

export class Host {
    /** Its root file system and its data disk, as the test sees them, even while the machine is off. */
    readonly root: string;
    readonly disk: string;
    readonly machine: Machine;
    /** Until the fault that has rebooted it is lifted. */
    isRebooting = false;

    private constructor(layer: string) {
        const number = takeNumber();
        this.root = join(process.env.VM_BED!, "machines", `m${number}`, "root");
        this.disk = `/run/disks/${number}/data`;
        mkdirSync(this.disk, { recursive: true });
        execFileSync("mount", ["-t", "tmpfs", "-o", "size=1g,mode=755", "data", this.disk]);
        this.machine = Machine.boot("", number, layer);
    }

    static async boot(layer: string) {
        const host = new Host(layer);
        await host.machine.ready();
        await host.mountDisk();
        return host;
    }

    /** What lies under the mount point, on the root file system. */
    get strayFiles() {
        return readdirSync(join(this.root, DATA_DIR));
    }

    /** Now, and at each boot. */
    async mountDisk() {
        this.describeDisk("/dev/disk/by-id/data", "none", "bind");
        await this.machine.run(`systemctl daemon-reload; systemctl -q enable --now ${MOUNT_UNIT}`);
    }

    /** From the next boot on. */
    loseDisk() {
        this.describeDisk("/dev/disk/by-id/missing", "ext4", "defaults");
    }

    /** With `nofail`, the machine boots without it. */
    private describeDisk(source: string, type: string, options: string) {
        writeFileSync(
            join(this.root, "etc/systemd/system", MOUNT_UNIT),
            `[Mount]\nWhat=${source}\nWhere=${DATA_DIR}\nType=${type}\nOptions=${options},nofail\n[Install]\nWantedBy=local-fs.target\n`,
        );
    }
}
