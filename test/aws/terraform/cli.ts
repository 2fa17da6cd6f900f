// Runs Terraform. All its commands share one process of the provider, which takes seconds to start.
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Properties } from "../../support/aws/cloud";
import type { Cleanup } from "../../support/system/scratch";
import { startServer, TOOLS } from "../bed/tools";

/** What a plan does to one resource. */
export type Verdict = "same" | "create" | "update" | "replace" | "delete";

/** The provider would wait for many minutes for a state that moto never reports. */
const DEADLINE_MS = 240_000;

/** Returns the environment in which Terraform finds it. `folder` gets its socket. */
export async function startProvider(context: Cleanup, folder: string, env: NodeJS.ProcessEnv) {
    const plugins = join(TOOLS, "conda/plugins");
    const files = readdirSync(plugins, { recursive: true, encoding: "utf8" });
    const program = join(
        plugins,
        files.find((file) => file.includes("terraform-provider-aws"))!,
    );
    const quiet = { TF_LOG_SDK: "off", TF_LOG_PROVIDER: "off", TF_LOG_AWS_BASE: "off" };
    const own = { ...env, ...quiet, TMPDIR: folder, GOGC: "400" };
    const address = await startServer(context, [program, "-debug"], own, /TF_REATTACH_PROVIDERS='(.*)'/);
    return { ...env, TF_REATTACH_PROVIDERS: address, GOGC: "400" };
}

/** A folder with one configuration and its state. */
export class Workspace {
    constructor(
        private readonly folder: string,
        private readonly env: NodeJS.ProcessEnv,
    ) {
        mkdirSync(folder);
    }

    configure(config: object) {
        writeFileSync(join(this.folder, "main.tf.json"), JSON.stringify(config));
        return this;
    }

    get state(): Properties {
        return JSON.parse(readFileSync(join(this.folder, "terraform.tfstate"), "utf8"));
    }

    set state(state: Properties) {
        writeFileSync(join(this.folder, "terraform.tfstate"), JSON.stringify(state));
    }

    /** Each resource's attributes, by its address. */
    values(): Record<string, Properties> {
        const resources: Properties[] = this.state.resources;
        return Object.fromEntries(
            resources.map(({ type, name, instances }) => [`${type}.${name}`, instances[0].attributes]),
        );
    }

    /** Most of an apply is spent in the provider's fixed waits, so every resource waits at once. */
    run(...args: string[]) {
        const options = { cwd: this.folder, env: this.env, maxBuffer: Infinity, timeout: DEADLINE_MS };
        return new Promise<{ code: unknown; output: string }>((resolve) =>
            execFile(
                "terraform",
                [...args, "-no-color", "-input=false", "-parallelism=100"],
                options,
                (error, out, err) => resolve({ code: error ? (error.code ?? error.signal) : 0, output: out + err }),
            ),
        );
    }

    /** Returns the plan, and the errors that are about one resource. Any other error is thrown. */
    async attempt(...args: string[]) {
        const { code, output } = await this.run(...args, "-json");
        const events = output.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
        const plan: Record<string, Verdict> = {};
        const errors: Record<string, string> = {};
        for (const { type, change, diagnostic } of events) {
            if (type === "planned_change") plan[change.resource.addr] = change.action;
            if (diagnostic?.severity !== "error") continue;
            if (!diagnostic.address) throw new Error(JSON.stringify(diagnostic, null, 2));
            errors[diagnostic.address] = `${diagnostic.summary} ${diagnostic.detail}`.trim();
        }
        if (code !== 0 && Object.keys(errors).length === 0) throw new Error(`Terraform ended with ${code}:\n${output}`);
        return { plan, errors };
    }

    async ok(...args: string[]) {
        const { plan, errors } = await this.attempt(...args);
        if (Object.keys(errors).length > 0) throw new Error(`Terraform failed: ${JSON.stringify(errors, null, 2)}`);
        return plan;
    }
}
