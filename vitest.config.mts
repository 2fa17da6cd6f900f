import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/setup/longest-first.mts";

const MINUTE = 60_000;

const setUp = (...names: string[]) => names.map((name) => `test/support/setup/${name}.ts`);

/** Most of a test's time goes to etcd's own timers, so more files run than there are cores. */
function project(name: string, folders: string[], options = {}) {
    const include = folders.map((folder) => `test/${folder}/*.test.ts`);
    return { extends: true, test: { name, include, setupFiles: setUp("needs-tools"), maxWorkers: 3, ...options } };
}

/** Every member runs on this machine. */
const LOCAL = { setupFiles: setUp("needs-tools", "ready-releases") };
/** The projects of `npm test`, which share their workers. */
const MAIN = { maxWorkers: 4 };
const NO_TOOLS = { ...MAIN, setupFiles: setUp("no-tools") };

export default defineConfig({
    test: {
        globalSetup: setUp("global-setup"),
        sequence: { sequencer: LongestFirst },
        maxConcurrency: 3,
        testTimeout: 5 * MINUTE,
        hookTimeout: 2 * MINUTE,
        projects: [
            project("unit", ["unit/**", "planner"], { ...NO_TOOLS, isolate: false }),
            project("simulation", ["simulation"], { ...NO_TOOLS, testTimeout: 10 * MINUTE }),
            project("programs", ["programs"], { ...MAIN, isolate: false }),
            project("etcd", ["etcd"], { ...MAIN, ...LOCAL, isolate: false }),
            project("hooks", ["hooks"], { ...MAIN, ...LOCAL, isolate: false }),
            project("e2e", ["e2e"], { ...MAIN, ...LOCAL, isolate: false, testTimeout: 8 * MINUTE }),
            project("advice", ["advice/**"], { ...MAIN, ...LOCAL, isolate: false }),
            project("safety", ["safety"], { ...LOCAL, testTimeout: 8 * MINUTE }),
            project("runbooks", ["runbooks"], { ...LOCAL, testTimeout: 10 * MINUTE }),
            project("security", ["security"], { ...LOCAL, testTimeout: 8 * MINUTE }),
            project("cli", ["cli"], LOCAL),
            project("keeper", ["keeper"], { ...LOCAL, testTimeout: 8 * MINUTE }),
            project("backups", ["backups"], { ...LOCAL, testTimeout: 8 * MINUTE }),
            project("reclaim", ["reclaim"], { ...LOCAL, testTimeout: 10 * MINUTE }),
            project("languages", ["languages"], { ...LOCAL, testTimeout: 10 * MINUTE }),
            project("e2e-plugin", [], {
                ...LOCAL,
                include: ["guards", "interruptions", "secrets"].map((name) => `test/e2e/${name}.test.ts`),
                env: { PULUMI_ETCD_TEST_LANGUAGE: "yaml" },
                testTimeout: 8 * MINUTE,
            }),
            project("ssh", ["ssh"], { maxConcurrency: 10 }),
            project("aws", ["aws"], { testTimeout: 10 * MINUTE }),
            project("faults", ["faults"], { testTimeout: 10 * MINUTE, maxConcurrency: 4 }),
            project("faults-kit", ["faults/kit"], { ...LOCAL, testTimeout: 10 * MINUTE, maxConcurrency: 12 }),
            project("faults-pods", ["faults/pods"], { testTimeout: 15 * MINUTE, maxConcurrency: 4 }),
            project("faults-machines", ["faults/machines"], { testTimeout: 15 * MINUTE, maxConcurrency: 4 }),
            project("package", ["package"], { testTimeout: 15 * MINUTE }),
            project("releases", ["releases"], { testTimeout: 8 * MINUTE }),
            project("releases-pods", ["releases/pods"], { testTimeout: 30 * MINUTE }),
            project("releases-machines", ["releases/machines"], { testTimeout: 30 * MINUTE }),
            // An AWS account has no machines to lend to hosts(), and cannot be made to misbehave.
            project("vms", process.env.PULUMI_ETCD_TEST_SUBNETS ? ["vms/aws"] : ["vms", "vms/aws", "vms/operating"], {
                testTimeout: 30 * MINUTE,
            }),
            project("kubernetes", ["kubernetes"], { testTimeout: 15 * MINUTE }),
            // One stops the DNS server, so these run after the others, one file at a time, and on our own test bed only.
            ...(process.env.KUBERNETES_BED
                ? [
                      project("kubernetes-bed", ["kubernetes/bed-only"], {
                          sequence: { groupOrder: 1 },
                          fileParallelism: false,
                          testTimeout: 15 * MINUTE,
                      }),
                  ]
                : []),
        ],
    },
});
