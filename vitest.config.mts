import { defineConfig } from "vitest/config";

const MINUTE = 60_000;

function project(name: string, folders: string[], options = {}) {
    return { extends: true, test: { name, include: folders.map((folder) => `test/${folder}/*.test.ts`), ...options } };
}

export default defineConfig({
    test: {
        globalSetup: "test/support/setup/global-setup.ts",
        // Most of a test's time goes to etcd's own timers, so more files run than there are cores.
        maxWorkers: 3,
        maxConcurrency: 3,
        testTimeout: 5 * MINUTE,
        hookTimeout: 2 * MINUTE,
        projects: [
            project("unit", ["unit/**", "planner", "programs"]),
            project("simulation", ["simulation"], { testTimeout: 10 * MINUTE }),
            project("etcd", ["etcd"]),
            project("hooks", ["hooks"]),
            project("e2e", ["e2e"], { testTimeout: 8 * MINUTE }),
            project("safety", ["safety"], { testTimeout: 8 * MINUTE }),
            project("runbooks", ["runbooks"], { testTimeout: 10 * MINUTE }),
            project("faults", ["faults"], { testTimeout: 10 * MINUTE, maxConcurrency: 4 }),
            project("package", ["package"], { testTimeout: 15 * MINUTE }),
            project("releases", ["releases"], { testTimeout: 8 * MINUTE }),
            project("releases-pods", ["releases/pods"], { testTimeout: 30 * MINUTE }),
            project("releases-machines", ["releases/machines"], { testTimeout: 30 * MINUTE }),
            // An AWS account has no machines to lend to hosts(), and cannot be made to misbehave.
            project("vms", process.env.PULUMI_ETCD_TEST_SUBNETS ? ["vms/aws"] : ["vms", "vms/aws"], {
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
