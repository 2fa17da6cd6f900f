// `etcd-cluster`, as a user has it: from the packed package, which finds only the dependencies that it declares.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { quote } from "../../base/quote";
import manifest from "../../package.json";
import type { Cleanup } from "./system/scratch";
import { ROOT, type Stack } from "./stack";

let tarball: string | undefined;

const installedIn = (stack: Stack) => join(stack.folder, "node_modules", manifest.name);

export function installTarball<Kind extends Stack>(stack: Kind) {
    const pack = ["pack", "--ignore-scripts", "--silent", "--no-update-notifier", "--pack-destination"];
    if (!tarball) {
        const folder = mkdtempSync(join(process.env.TEST_FOLDER!, "packed-"));
        tarball = join(folder, execFileSync("npm", [...pack, folder], { cwd: ROOT, encoding: "utf8" }).trim());
    }
    rmSync(installedIn(stack), { force: true });
    mkdirSync(installedIn(stack));
    execFileSync("tar", ["-xzf", tarball, "-C", installedIn(stack), "--strip-components=1"]);
    for (const name of Object.keys(manifest.dependencies)) stack.link(name);
    return stack;
}

export class Command {
    private readonly program: string;
    /** Goes before the arguments of each call. */
    flags: string[] = [];
    env: NodeJS.ProcessEnv = {};

    constructor(
        private readonly context: Cleanup,
        private readonly stack: Stack,
    ) {
        // npm does the same when it links a `bin`.
        this.program = join(installedIn(installTarball(stack)), manifest.bin["etcd-cluster"]);
        chmodSync(this.program, 0o755);
    }

    start(...args: string[]) {
        return this.spawn(this.program, [...this.flags, ...args]);
    }

    /** Returns all that it has printed. */
    async exits(expected: number, ...args: string[]) {
        const { code, output } = await this.start(...args).ended;
        expect(code, output).toBe(expected);
        return output;
    }

    ok(...args: string[]) {
        return this.exits(0, ...args);
    }

    /** Rejects with what it has printed, unless it succeeds. */
    async run(...args: string[]) {
        const { code, output } = await this.start(...args).ended;
        if (code !== 0) throw new Error(output);
    }

    async json(...args: string[]) {
        const { code, stdout, output } = await this.start("--json", ...args).ended;
        expect(stdout, output).toMatch(/^[{[]/);
        return { code, ...JSON.parse(stdout) };
    }

    /** Returns the file's path. */
    async saveKit(name = "main.kit") {
        const path = join(this.stack.folder, name);
        await this.ok("kit", "--out", path, "--yes");
        return path;
    }

    /** Later calls get the cluster from a kit, and find no `pulumi` to run. */
    async useKit() {
        const path = await this.saveKit();
        this.flags = ["--kit", path];
        this.env = { PULUMI_CONFIG_PASSPHRASE: undefined, PULUMI_BACKEND_URL: "file:///nowhere" };
        return readFileSync(path, "utf8");
    }

    /** On a terminal of 80 columns. */
    onTerminal(...args: string[]) {
        const line = `stty cols 80 rows 40; exec ${[this.program, ...this.flags, ...args].map(quote).join(" ")}`;
        const words =
            process.platform === "linux" ? ["-qec", line, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", line];
        return this.spawn("script", words, {
            TERM: "xterm-256color",
            SHELL: "/bin/sh",
            NO_COLOR: undefined,
            CI: undefined,
        });
    }

    private spawn(program: string, args: string[], more: NodeJS.ProcessEnv = {}) {
        // The tests' own options would load Pulumi's SDK.
        const env = { ...this.stack.env, NODE_OPTIONS: undefined, ...this.env, ...more };
        const child = spawn(program, args, { cwd: this.stack.folder, env });
        const printed = { output: "", stdout: "" };
        child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
        for (const stream of [child.stdout, child.stderr.setEncoding("utf8")])
            stream.on("data", (text) => (printed.output += text));
        const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
        this.context.onTestFinished(async () => {
            child.kill("SIGKILL");
            await ended;
        });
        return { child, printed, ended };
    }
}
