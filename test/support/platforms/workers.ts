// More nodes for the test bed, each with a real kubelet.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import { ROOT } from "../stack";
import { kubectl } from "./kubectl";

/** For `kubernetes()`. */
export const ON_WORKERS = `tolerations: [{ key: "worker", operator: "Exists" }],
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [
        { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "NotIn", values: ["node"] }] }] } } }`;

/** A worker's zone is the first letter of its name. `withNode` gives them the image of Node.js. Returns how to cut the power of one. */
export async function startWorkers(context: Cleanup, names: string[], { withNode = false } = {}) {
    const switches = new Map<string, () => Promise<unknown>>();
    for (const [index, name] of names.entries()) {
        const args = [String(index + 2), name, name[0], ...(withNode ? ["node"] : [])];
        const child = spawn(join(ROOT, "tools/kubernetes/worker"), args, { stdio: ["ignore", "inherit", "inherit"] });
        const ended = once(child, "exit");
        switches.set(name, () => (child.kill("SIGKILL"), ended));
        context.onTestFinished(async () => {
            await switches.get(name)!();
            await kubectl("delete", "node", name, "--ignore-not-found");
        });
    }
    const isReady = () =>
        kubectl("wait", "--for=condition=Ready", "--timeout=5s", "nodes", ...names).then(Boolean, () => false);
    await until("the workers are ready", isReady, 120_000, 1000);
    return (name: string) => switches.get(name)!();
}
