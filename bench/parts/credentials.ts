// What many Users, Roles and certificates cost the CLI, which writes the whole state at each step. It reads /proc.
import { readFileSync } from "node:fs";
import { judge } from "../support/report";
import { BenchStack } from "../support/stack";
import { inWorkspace } from "../support/workspace";

const SAMPLE_MS = 50;
/** Linux gives processor time in these, on every architecture. */
const TICKS_PER_SECOND = 100;

interface Cost {
    /** The processor time and peak resident memory of the CLI's own process. */
    seconds: number;
    megabytes: number;
    /** How much each resource has added to the state. */
    bytesEach: number;
}

const TRIVIAL = `
    const pulumi = require("@pulumi/pulumi");
    const __provider = "exports.handler = () => ({ create: async (outs) => ({ id: 'x', outs }) })";
    const trivial = (name, opts) => new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", name, { name, __provider }, opts);
    function wrapped(name) {
        const parent = new pulumi.ComponentResource("bench:index:Trivial", name);
        parent.registerOutputs({ name: trivial(name, { parent }).name });
    }`;

/** Each declares three resources for one `name`. */
const PROGRAMS = {
    ours: `const role = new etcd.Role(name, { cluster, permissions: [{ prefix: "/" + name + "/", access: "readwrite" }] });
        const user = new etcd.User(name, { cluster, roles: [role.name] });
        new etcd.ClientCertificate(name, { cluster, commonName: user.name });`,
    /** Like ours, each is a component around one dynamic resource. */
    components: 'for (const kind of ["role", "user", "certificate"]) wrapped(kind + name);',
    bare: 'for (const kind of ["role", "user", "certificate"]) trivial(kind + name);',
};

/** The `up` that adds `count` of each of three kinds to a stack that has a cluster. */
function costOfCreating(count: number, program: keyof typeof PROGRAMS): Promise<Cost> {
    return inWorkspace(async (folder) => {
        const stack = await BenchStack.create(folder);
        await stack.cluster(1, { args: "auth: true" }).up();
        const before = stack.stateBytes();
        const after = `${TRIVIAL}
            for (let index = 0; index < ${count}; index++) { const name = "app" + index; ${PROGRAMS[program]} }`;
        let usage = { seconds: NaN, megabytes: NaN };
        await stack.cluster(1, { args: "auth: true", after }).up((cli) => {
            const sampler = setInterval(() => (usage = usageOf(cli.pid) ?? usage), SAMPLE_MS);
            cli.once("exit", () => {
                clearInterval(sampler);
            });
        });
        return { ...usage, bytesEach: (stack.stateBytes() - before) / (3 * count) };
    });
}

/** Undefined for a process that has ended, and has not been waited for yet. */
function usageOf(pid: number | undefined): Omit<Cost, "bytesEach"> | undefined {
    const read = (file: string): string => readFileSync(`/proc/${String(pid)}/${file}`, "utf8");
    const peak = /^VmHWM:\s+(\d+) kB/m.exec(read("status"))?.[1];
    const [user, system] = read("stat").split(" ").slice(13, 15);
    if (peak === undefined) return undefined;
    return { seconds: (Number(user) + Number(system)) / TICKS_PER_SECOND, megabytes: Number(peak) / 1024 };
}

export async function benchCredentials(): Promise<void> {
    console.log(
        "\n| Creating | The CLI's processor time | Its peak memory | State for each |\n| --- | --- | --- | --- |",
    );
    const measure = async (what: string, ...args: Parameters<typeof costOfCreating>): Promise<Cost> => {
        const cost = await costOfCreating(...args);
        console.log(
            `| ${what} | ${cost.seconds.toFixed(1)} s | ${cost.megabytes.toFixed(0)} MB | ${(cost.bytesEach / 1000).toFixed(1)} kB |`,
        );
        return cost;
    };
    const ours = await measure("100 each of User, Role and ClientCertificate", 100, "ours");
    const trivial = await measure("300 components, each around one trivial resource", 100, "components");
    await measure("300 trivial resources", 100, "bare");
    for (const [what, key] of [
        ["processor time", "seconds"],
        ["peak memory", "megabytes"],
    ] as const) {
        const ratio = ours[key] / trivial[key];
        judge(`the CLI's ${what}: ${ratio.toFixed(2)}× that for trivial components (at most 1.5×)`, ratio <= 1.5);
    }
}
