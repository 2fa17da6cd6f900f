// Machines that really boot, for the tests and the benchmark. They need the namespaces of tools/vms/run.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { until } from "../../base/until";

/** Lower numbers are for tests that choose their addresses. */
const FIRST_NUMBER = 100;
const BOOT_MS = 180_000;
const IS_SET_UP = "test -e /run/cloud-init/result.json || test -e /etc/cloud/cloud-init.disabled";

function fromBed(variable: string): string {
    const value = process.env[variable];
    if (!value) throw new Error("There is no test bed. Use `npm run test:vms`.");
    return value;
}

export function makeKey(
    folder: string,
    name = "key",
    ...flags: string[]
): Record<"privateKey" | "publicKey" | "path", string> {
    const path = join(folder, name);
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "test", ...flags, "-f", path]);
    return { path, privateKey: readFileSync(path, "utf8"), publicKey: readFileSync(`${path}.pub`, "utf8").trim() };
}

export function userDataFor(publicKey: string): string {
    const user = { name: "ops", shell: "/bin/bash", sudo: "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys: [publicKey] };
    return `#cloud-config\n${JSON.stringify({ users: [user] })}\n`;
}

/** Unique among all processes of the bed. */
export function takeNumber(): number {
    for (let number = FIRST_NUMBER; ; number++) {
        try {
            writeFileSync(join(fromBed("VM_BED"), `taken-${number}`), "", { flag: "wx" });
            return number;
        } catch (error) {
            if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
        }
    }
}

export class Machine {
    readonly address: string;
    readonly ipv6: string;
    private readonly cgroup: string;
    private off: Promise<unknown> = Promise.resolve();

    private constructor(readonly number: number) {
        this.address = `10.20.${number >> 8}.${number % 256}`;
        this.ipv6 = `fd00:20::${number}`;
        this.cgroup = join(fromBed("VM_CGROUP"), `m${number}`);
    }

    /** The files of the folder `layer` are laid over the image. */
    static boot(userData: string, number = takeNumber(), layer = ""): Machine {
        const machine = new Machine(number);
        machine.powerOn(userData, layer);
        return machine;
    }

    powerOn(userData = "", layer = ""): void {
        const child = spawn(join(__dirname, "machine"), [String(this.number), layer], {
            stdio: ["pipe", "ignore", "inherit"],
        });
        child.stdin.on("error", () => undefined).end(userData);
        this.off = once(child, "exit");
    }

    async powerOff(): Promise<void> {
        let isOff = false;
        void this.off.then(() => (isOff = true));
        // It may be between two boots.
        const cut = (): Promise<boolean> => {
            if (existsSync(this.cgroup)) writeFileSync(join(this.cgroup, "cgroup.kill"), "1");
            return Promise.resolve(isOff);
        };
        if (!(await until(cut, BOOT_MS, 100))) throw new Error(`m${this.number} does not power off.`);
    }

    async ready(): Promise<this> {
        const isReady = (): Promise<boolean> =>
            this.run(`{ ${IS_SET_UP}; } && systemctl -q is-active ssh`).then(
                () => true,
                () => false,
            );
        if (!(await until(isReady, BOOT_MS, 250))) throw new Error(`m${this.number} has not booted.`);
        return this;
    }

    async reboot(): Promise<void> {
        await this.beginReboot();
        await this.ready();
    }

    /** Returns once it has shut down. */
    async beginReboot(): Promise<void> {
        const before = this.init();
        await this.run("systemctl --no-block reboot").catch(() => undefined);
        if (!(await until(() => Promise.resolve(this.init() !== before), BOOT_MS, 100)))
            throw new Error(`m${this.number} does not reboot.`);
    }

    /** As root at its console, with no SSH. */
    async run(script: string): Promise<string> {
        const pid = this.init();
        if (!pid) throw new Error(`m${this.number} is off.`);
        const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };
        return (
            await promisify(execFile)("nsenter", ["-t", pid, "-m", "-u", "-i", "-n", "-p", "sh", "-ec", script], {
                env,
            })
        ).stdout;
    }

    async logins(): Promise<number> {
        return (await this.run("journalctl -q -o cat -t sshd")).match(/^Accepted publickey/gm)?.length ?? 0;
    }

    private init(): string | undefined {
        const boots = existsSync(this.cgroup)
            ? readdirSync(this.cgroup).filter((name) => name.startsWith("boot-"))
            : [];
        const lists = boots
            .map((boot) => join(this.cgroup, boot, "payload/init.scope/cgroup.procs"))
            .filter(existsSync);
        return lists.map((list) => readFileSync(list, "utf8").split("\n")[0]).find(Boolean);
    }
}
