import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { thisMachine } from "../../etcd/releases/programs";
import { processes, signalIfAlive } from "../support/system/processes";
import { scratchFolder } from "../support/system/scratch";
import { until } from "../support/system/waiting";
import { ROOT } from "../support/stack";

const CALLS = {
    proxy: `require("./dist/drivers/ssh/connection/dial").dial({ address: "127.0.0.1", port: 22, user: "u", agent: "none", proxyCommand: ["proxy"] }, new (require("./dist/drivers/pool").Pool)())`,
    etcdutl: `require("./dist/etcd/database/restore").restoreSnapshot({ path: "snapshot", revision: 1n, hasHash: true }, "data", { version: "3.6.17", revision: 1n })`,
};

test.for([
    ["proxy", "exits"],
    ["proxy", "is killed"],
    ["etcdutl", "exits"],
] as const)("%s ends when the process that started it %s", async ([program, ending], context) => {
    const call = CALLS[program];
    const cache = scratchFolder(context);
    const folder = join(cache, `etcd-v3.6.17-${thisMachine().os}-${thisMachine().arch}`);
    const pidFile = join(cache, "pid");
    mkdirSync(folder);
    writeFileSync(join(folder, program), `#!/bin/sh\necho $$ >'${pidFile}'\nexec /bin/sleep 600\n`, { mode: 0o755 });

    const parent = spawn(process.execPath, ["-e", `${call}; process.stdin.on("end", () => process.exit(7)).resume()`], {
        cwd: ROOT,
        env: { PATH: folder, PULUMI_ETCD_CACHE: cache },
        stdio: ["pipe", "inherit", "inherit"],
    });
    context.onTestFinished(() => void parent.kill());
    const pid = await until("it runs", () => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
    context.onTestFailed(() => signalIfAlive(Number(pid), "SIGKILL"));

    if (ending === "exits") parent.stdin.end();
    else parent.kill("SIGKILL");
    expect(await once(parent, "exit")).toEqual(ending === "exits" ? [7, null] : [null, "SIGKILL"]);
    await until("it has ended", () => !processes().some((running) => running.pid === pid), 20_000);
});
