import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { EtcdProcess } from "../../drivers/local/etcd-process";
import { reservePorts, freePorts } from "../../drivers/local/ports";
import { ProcFs, ps } from "../../drivers/local/processes";
import { scratchFolder } from "../support/system/scratch";
import { signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";

/** A program called etcd that only waits. */
function idleEtcd(context: TestContext) {
    const folder = scratchFolder(context);
    const program = join(folder, "etcd");
    writeFileSync(program, `#!${process.execPath}\nsetTimeout(() => {}, 60_000);`, { mode: 0o755 });
    return { program, config: join(folder, "a nöde.json"), log: join(folder, "log") };
}

// macOS has no /proc, and uses ps.
describe.for(Object.entries(process.platform === "linux" ? { procFs: new ProcFs(), ps } : { ps }))(
    "through %s",
    ([, table]) => {
        test("a node's process is started once, found by a later run, and stopped", async (context) => {
            const { program, config, log } = idleEtcd(context);
            await new EtcdProcess(config, table).start(program, log);
            const later = new EtcdProcess(config, table);
            await later.start(program, log);
            expect(await table.find(config)).toHaveLength(1);
            expect(await table.find(config.slice(0, -1))).toEqual([]);
            await later.stop();
            expect(await later.isRunning()).toBe(false);
        });

        test("a frozen process is ended without being woken", async (context) => {
            const { program, config, log } = idleEtcd(context);
            const script = `process.on("SIGTERM", () => (console.log("woken"), process.exit())); console.log("ready");`;
            appendFileSync(program, script);
            const node = new EtcdProcess(config, table);
            await node.start(program, log);
            await until("it handles signals", () => readFileSync(log, "utf8"));
            const [pid] = await table.find(config);
            signalIfAlive(pid, "SIGSTOP");
            await until("it is frozen", () =>
                String(execFileSync("ps", ["-o", "stat=", "-p", `${pid}`])).includes("T"),
            );
            await node.stop();
            expect([await node.isRunning(), readFileSync(log, "utf8")]).toEqual([false, "ready\n"]);
        });

        test("a pid that has passed to another program is never signalled", async (context) => {
            const { config } = idleEtcd(context);
            const other = spawn(process.execPath, ["-e", "process.stdin.pipe(process.stdout)", config]);
            context.onTestFinished(() => void other.kill());
            await once(other, "spawn");
            const node = Object.assign(new EtcdProcess(config, table), { lastPid: other.pid });

            await node.stop();
            await node.kill();
            expect(await node.isRunning()).toBe(false);
            other.stdin.write("alive");
            expect(String(await once(other.stdout, "data"))).toBe("alive");
        });
    },
);

test("nodes that are declared at once get different ports", async () => {
    const reserved = await Promise.all(Array.from({ length: 200 }, () => reservePorts("127.0.0.1", "node")));
    await Promise.all(reserved.map(({ reservation }) => freePorts(reservation)));
    expect(new Set(reserved.flatMap(({ ports }) => Object.values(ports))).size).toBe(600);
});
