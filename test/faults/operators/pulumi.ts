import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { quote } from "../../../base/quote";
import { PROGRAM } from "../../support/plugin/yaml";
import { until } from "../../support/system/waiting";
import type { Cleanup } from "../../support/system/scratch";
import { DESTROY, ROOT, Stack, UP, type Outputs } from "../../support/stack";
import type { StackBed } from "../bed/bed";
import { LocalStackBed } from "../bed/local";
import type { Program } from "../operations";
import type { Operator, Run } from "./operator";

export const TAP = join(import.meta.dirname, "tap.cjs");

export class PulumiOperator implements Operator {
    private constructor(
        private readonly context: Cleanup,
        readonly bed: StackBed,
    ) {}

    static async create(context: Cleanup, createBed: (context: Cleanup) => Promise<StackBed> = LocalStackBed.create) {
        const bed = await createBed(context);
        const { stack } = bed;
        stack.env.NODE_OPTIONS += ` --require ${JSON.stringify(TAP)}`;
        // Its runs are short, and collecting garbage is a good part of them.
        stack.env.GOGC = "800";
        return new PulumiOperator(context, bed);
    }

    /** A YAML program. The tap cannot reach into the plugin's bundle, so Pulumi finds the unbundled one on its PATH. */
    static async throughPlugin(context: Cleanup) {
        const operator = await PulumiOperator.create(context);
        const { stack } = operator;
        const { NODE_OPTIONS = "" } = stack.env;
        await stack.switchToYaml();
        const start = `NODE_OPTIONS=${quote(NODE_OPTIONS)} exec node ${quote(join(ROOT, "dist/plugin/main.js"))} "$@"`;
        writeFileSync(join(stack.folder, PROGRAM), `#!/bin/sh\n${start}\n`, { mode: 0o755 });
        stack.env.PATH = `${stack.folder}:${stack.env.PATH}`;
        return operator;
    }

    get stack() {
        return this.bed.stack;
    }

    get env() {
        return this.stack.env;
    }

    get transcript() {
        return this.stack.transcript;
    }

    async start(program: Program | undefined, { isHasty = false, flags = [] as string[] } = {}) {
        const { stack, bed } = this;
        if (!program) return stack.start(...DESTROY, ...flags);
        const { dataDir = "first", ...args } = program;
        await bed.provide(dataDir, args.size ?? 3);
        stack.declare(JSON.stringify({ ...args, timeouts: isHasty ? bed.hasty : undefined }).slice(1, -1));
        return stack.start(...UP, ...flags);
    }

    /** From a copy of the state, as on another machine, so that only the cluster's own lock keeps the two apart. */
    async startRival(program: Program | undefined) {
        const rival = await Stack.create(this.context);
        for (const file of [".pulumi/stacks", this.stack.yaml ? "Pulumi.yaml" : "index.js", "Pulumi.test.yaml"])
            cpSync(join(this.stack.folder, file), join(rival.folder, file), { recursive: true });
        for (const name of ["TAP_PORT", "NODE_OPTIONS", "PATH"]) rival.env[name] = this.env[name];
        const run = rival.start(...(program ? UP : DESTROY));
        const isAtWork = () => run.child.exitCode !== null || /waiting for the lock|step \d/.test(run.printed.output);
        await until("it is at work", isAtWork);
        return run;
    }

    async interrupt({ child, printed }: Run) {
        if (child.kill("SIGINT"))
            await until("Pulumi has seen it", () => child.exitCode !== null || printed.output.includes("^C received"));
    }

    async tidyAfterFailure() {
        await this.stack.ok("cancel", "--yes");
    }

    async expectSettled({ size = 3, version }: Program, run: Run) {
        // The CLI would take a second to derive the key of the secrets, which a node's own login does without.
        const [{ outputs: stored }] = this.stack.resources("pulumi:pulumi:Stack");
        await this.bed.look?.();
        const outputs = { ...stored, ...this.bed.nodes().find(({ isMember }) => isMember)?.login } as Outputs;
        await this.stack.expectLive(outputs);
        await this.bed.expectOnly?.(outputs.members);
        expect(outputs.members).toHaveLength(size);
        if (version) expect(outputs.version).toBe(version);
        const hasChangedNothing = /^Resources:\n +\d+ unchanged$/m.test(run.printed.output);
        if (!hasChangedNothing) await this.stack.ok(...UP, "--expect-no-changes");
        return outputs.clientUrls;
    }

    async expectNothingLeft() {
        expect(this.stack.resources()).toEqual([]);
        await this.stack.expectNothingLeft();
        await this.bed.expectOnly?.([]);
    }
}
