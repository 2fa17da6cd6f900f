import type { Cleanup } from "../system/scratch";
import { apply, kubectl } from "./kubectl";

/** Gives a stack's user the smallest share of the API server, and no queue. Returns how to count the 429s. */
export async function throttle(context: Cleanup, namespace: string) {
    const common = { apiVersion: "flowcontrol.apiserver.k8s.io/v1", metadata: { name: namespace } };
    const limited = { nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: { type: "Reject" } };
    const rule = {
        subjects: [{ kind: "ServiceAccount", serviceAccount: { namespace, name: "deployer" } }],
        resourceRules: [{ verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true }],
    };
    const flow = { priorityLevelConfiguration: { name: namespace }, matchingPrecedence: 200, rules: [rule] };
    const items = [
        { ...common, kind: "PriorityLevelConfiguration", spec: { type: "Limited", limited } },
        { ...common, kind: "FlowSchema", spec: flow },
    ];
    await apply({ apiVersion: "v1", kind: "List", items });
    context.onTestFinished(
        async () => void (await kubectl("delete", "flowschema,prioritylevelconfiguration", namespace)),
    );
    const counter = new RegExp(
        `^apiserver_flowcontrol_rejected_requests_total\\{flow_schema="${namespace}".* (\\d+)$`,
        "m",
    );
    return async () => Number(counter.exec(await kubectl("get", "--raw", "/metrics"))?.[1] ?? 0);
}
