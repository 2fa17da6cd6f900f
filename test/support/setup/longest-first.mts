import { BaseSequencer, type TestSpecification } from "vitest/node";

/**
 * A long file that starts late keeps the run going on idle cores. Files that mostly wait for etcd's timers stand
 * between those that keep a core busy, so that both kinds run at all times.
 */
const FIRST = [
    "simulation/simulation",
    "e2e/interruptions",
    "e2e/lifecycle",
    "etcd/replacing",
    "etcd/lost-quorum",
    "etcd/certificates",
    "etcd/ownership",
    "etcd/healing",
    "e2e/guards",
    "etcd/upkeep",
    "etcd/joining",
    "etcd/auth",
    "etcd/claims",
    "etcd/versions",
    "e2e/secrets",
    "e2e/inputs",
    "etcd/restoring",
    "etcd/lost-replies",
    "etcd/restarting",
    "etcd/first-member",
    "programs/without-pulumi",
];

function rankOf({ moduleId, project }: TestSpecification) {
    const rank = FIRST.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
    return rank >= 0 ? rank : FIRST.length + (["unit", "programs"].includes(project.name) ? 1 : 0);
}

/** Starts the files above in that order, and the shortest suites last. */
export class LongestFirst extends BaseSequencer {
    override async sort(files: TestSpecification[]) {
        return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
    }
}
