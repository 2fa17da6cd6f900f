import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { proxyArguments } from "../../etcd/config/proxy";
import { until } from "../../base/until";
import { processTable, PROXY_MARK, type ProcessTable, signalIfAlive } from "./processes";

/** A leader hands over before it exits, which can take etcd's whole request timeout. */
const GRACEFUL_STOP_MS = 10_000;
const KILL_MS = 10_000;
const POLL_MS = 10;

/** The detached etcd process of one node. */
export class EtcdProcess {
    private lastPid: number | undefined;

    constructor(
        private readonly configFile: string,
        private readonly table: ProcessTable = processTable(),
    ) {}

    async isRunning(): Promise<boolean> {
        [this.lastPid] = await this.table.find(this.configFile, this.lastPid);
        return this.lastPid !== undefined;
    }

    /** Starts a proxy if `proxyFlags` is passed, and otherwise a member. */
    async start(program: string, logFile: string, proxyFlags?: Record<string, string>): Promise<void> {
        if (await this.isRunning()) return;
        const log = await open(logFile, "a", 0o600);
        try {
            const words = proxyFlags ? [...proxyArguments(proxyFlags), PROXY_MARK] : ["--config-file"];
            const child = spawn(program, [...words, this.configFile], {
                cwd: "/",
                detached: true,
                stdio: ["ignore", log.fd, log.fd],
                // Pass few variables: etcd would send peer traffic through HTTP_PROXY, and must not get Pulumi's passphrase.
                env: { PATH: process.env.PATH, TZ: process.env.TZ },
            });
            child.unref();
            await once(child, "spawn");
            this.lastPid = child.pid;
            // Its command line appears a moment after the spawn.
            await until(
                async () => child.exitCode !== null || child.signalCode !== null || this.isRunning(),
                KILL_MS,
                POLL_MS,
            );
        } finally {
            await log.close();
        }
    }

    async stop(): Promise<void> {
        // A frozen process is killed. If it were woken, it would act on what it knew before, and take seconds to end.
        const [pid] = await this.table.find(this.configFile, this.lastPid);
        const isFrozen = pid !== undefined && (await this.table.isFrozen(pid));
        if (!isFrozen && (await this.signal("SIGTERM", GRACEFUL_STOP_MS))) return;
        await this.kill();
    }

    async kill(): Promise<void> {
        if (!(await this.signal("SIGKILL", KILL_MS))) {
            throw new Error(`etcd on ${this.configFile} has not ended ${KILL_MS / 1000} s after SIGKILL`);
        }
    }

    /** Returns whether it ended in time. */
    private async signal(signal: NodeJS.Signals, deadlineMs: number): Promise<boolean> {
        const pids = await this.table.find(this.configFile);
        for (const pid of pids) {
            signalIfAlive(pid, signal);
        }
        return until(
            async () => !(await Promise.all(pids.map((pid) => this.table.exists(pid)))).includes(true),
            deadlineMs,
            POLL_MS,
        );
    }
}
