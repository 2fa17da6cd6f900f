import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { quote } from "../../base/quote";
import { version } from "../../package.json";
import { PROGRAM } from "./plugin/yaml";
import type { Call } from "./bed";
import { processes } from "./system/processes";
import type { Cleanup } from "./system/scratch";
import { until } from "./system/waiting";
import { ROOT, Stack, UP } from "./stack";
import { listen } from "./clients/listen";

/** A stack on a platform of the test's own: `local()`, with a driver that asks the test before each call. */
export class HookedStack extends Stack {
    /** The call waits until this settles, and fails if it throws. */
    before: (call: Call) => unknown = () => {};
    /** The process that last called a driver. */
    providerPid = 0;
    override defaults = "backup: false";

    static override async create(context: Cleanup) {
        const stack = await new HookedStack(context).init();
        await stack.listen();
        return stack;
    }

    override local(dataDir: string) {
        return this.yaml ? super.local(dataDir) : `require("./hooked.js").hooked(${super.local(dataDir)})`;
    }

    /** The plugin takes no platform of a user's. So this one is not bundled, and has the hooked driver for `local`. */
    protected override async installPlugin() {
        const words = [
            process.execPath,
            "--require",
            join(ROOT, "test/languages/hooked-local.cjs"),
            join(ROOT, "dist/plugin/main.js"),
        ];
        const folder = join(this.env.PULUMI_HOME!, `plugins/resource-etcd-cluster-v${version}`);
        mkdirSync(folder, { recursive: true });
        writeFileSync(join(folder, PROGRAM), `#!/bin/sh\nexec ${words.map(quote).join(" ")} "$@"\n`, { mode: 0o755 });
        this.platform = this.local("first");
    }

    /** Starts an `up`, and holds it at its first look at the cluster at which `reached` is true. */
    async upUntil(reached: () => unknown, ...flags: string[]) {
        let release!: () => void;
        const released = new Promise<void>((resolve) => (release = resolve));
        let held = false;
        this.before = async ({ method }) => {
            if (!held && method === "inspect" && (await reached())) held = true;
            if (held) await released;
        };
        const run = this.start(...UP, ...flags);
        await until("the run is held", () => held || run.child.exitCode !== null, 120_000);
        if (!held) throw new Error(`The run ended first:\n${run.printed.output}`);
        this.before = () => released;
        return { ...run, release };
    }

    providerHasEnded() {
        return until("the provider has ended", () => !processes().some(({ pid }) => pid === this.providerPid));
    }

    private async listen() {
        const server = createServer(async (request, response) => {
            const [, pid, node, method] = request.url!.split("/");
            this.providerPid = Number(pid);
            try {
                await this.before({ node, method });
                response.end();
            } catch (error) {
                response.end((error as Error).message);
            }
        });
        this.env.TEST_HOOK_PORT = String(await listen(this.context, server));
        this.write(
            "hooked.js",
            `module.exports = require(${JSON.stringify(join(ROOT, "test/support/hooked-platform.cjs"))});`,
        );
    }
}
