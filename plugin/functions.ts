import type * as pulumi from "@pulumi/pulumi";
import { revealed } from "../components/plain-data";
import type { AlertRulesResult, DashboardResult } from "./args";
import { tokenOf } from "./schema";

export async function invoke(token: string, inputs: object): Promise<pulumi.provider.InvokeResult> {
    const args = revealed(inputs);
    if (token === tokenOf("alertRules")) {
        const file = (await import("../components/monitoring/alert-rules.js")).alertRules(args);
        return { outputs: { ...file, json: JSON.stringify(file) } satisfies AlertRulesResult };
    }
    if (token !== tokenOf("dashboard")) throw new Error(`This release of the plugin has no ${token}.`);
    const { dashboard } = await import("../components/monitoring/dashboard.js");
    return { outputs: { json: JSON.stringify(dashboard(args)) } satisfies DashboardResult };
}
