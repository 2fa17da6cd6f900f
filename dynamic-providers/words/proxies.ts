// Plans and failures of proxies, in words.
import { isEnd, type Step, type Wait } from "../../planner/decisions";
import { STARTS_PER_NODE } from "../../planner/history";
import { proxyPlan } from "../../planner/rules/proxies";
import { wordsOf } from "../../planner/table";
import { nodeIn, type Node, type View } from "../../planner/view";
import type { Outcome } from "../../reconciler/outcome";
import { lines, logOf } from "./sentences";

export function proxyPlanText(view: View): string[] {
    return proxyPlan(view).flatMap((decisions) =>
        decisions.slice(-1).flatMap((decision) => {
            if (!isEnd(decision)) return wordsOf(decision, view);
            const proxy = "node" in decision ? nodeIn(view, decision.node) : undefined;
            return proxy ? `stop the run at the proxy ${proxy.name}: ${obstacleOf(proxy)}` : [];
        }),
    );
}

export function obstacleOf({ name, unreachable }: Node): string {
    return unreachable
        ? `it cannot be reached (${unreachable}). Fix that, or add "${name}" to the Proxy's \`replace\` argument`
        : "a proxy of another cluster has its address. Pass other `ports` to the platform";
}

export function proxyStartFailure(node: Node, view: View, logs: Outcome["logs"]): string {
    const { starts, problem, proxy, inspection } = node;
    const why =
        starts?.error ?? (inspection === "seen" ? (proxy?.fault ?? problem?.reason) : obstacleOf(node)) ?? "it exited";
    const isPlain = problem?.lasting === true || starts?.error !== undefined;
    const reason = isPlain ? why : `it was started ${STARTS_PER_NODE} times within \`timeouts.start\`, and ${why}`;
    return proxyFailure(starts?.step ?? { kind: "start-proxy", node: node.id, because: "" }, reason, view, logs);
}

export function proxyFailure(decision: Step | Wait, reason: string, view: View, logs: Outcome["logs"]): string {
    const proxy = "node" in decision ? nodeIn(view, decision.node) : undefined;
    return lines(
        `Could not ${wordsOf(decision, view)}: ${reason}.`,
        ...(proxy ? logOf(proxy, logs) : []),
        "No other proxy was stopped after it. Fix the cause and run `pulumi up`.",
    );
}
