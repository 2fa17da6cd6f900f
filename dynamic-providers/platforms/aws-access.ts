// The variables that give the AWS CLI and SDK the same region and login as the cluster's provider.
import { SCOPE } from "../../drivers/aws-environment";
import type { Hooks } from "../host/hooks";
import { changed, UNKNOWN } from "../../spec/unknown";
import { checkTunnelPrograms } from "./aws-tunnel";

export interface AwsAccessState {
    environment: Record<string, string>;
}

export const awsAccess: Hooks<AwsAccessState & { freshScope?: string; via?: string }, AwsAccessState> = {
    async check(olds, { freshScope = "", via, ...news }, run) {
        await checkTunnelPrograms(via);
        const variables = Object.entries(news as Record<string, unknown>).flatMap(([name, value]) => {
            // In a preview, an argument that the provider was not passed appears as unknown. Keep its earlier value.
            // With none to keep it stays unknown, which a saved plan allows to be anything, or absent.
            const settled = value === UNKNOWN && olds.environment ? olds.environment[name] : value;
            if (!/^(PULUMI_ETCD_)?AWS_/.test(name) || !settled) return [];
            // A provider's lists and objects may arrive as they are, or already as JSON.
            return [[name, typeof settled === "string" ? settled : JSON.stringify(settled)] as const];
        });
        const environment = { ...Object.fromEntries(variables), [SCOPE]: olds.environment?.[SCOPE] ?? freshScope };
        run.connections.aws.learn(environment);
        return { ...news, environment };
    },
    diff: (_id, olds, news) => ({ changes: changed(olds, news, ["environment"]).length > 0 }),
    create: (inputs) => ({ id: "access", state: inputs }),
    update: (_id, _olds, news) => news,
};
