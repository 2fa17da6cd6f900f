// How the machine that runs Pulumi gets to an instance.
import { InstanceProfile } from "@pulumi/aws/iam/instanceProfile";
import { Role } from "@pulumi/aws/iam/role";
import { RolePolicy } from "@pulumi/aws/iam/rolePolicy";
import type * as pulumi from "@pulumi/pulumi";
import type { Ec2Args, SshRouteArgs } from "./args";

/** If its first contact with SSM fails, the agent sleeps for 5 minutes, or for up to 30 if it was refused. */
export const SSM_PATIENCE_MS = 35 * 60_000;

export type Via = NonNullable<SshRouteArgs["via"]>;

export function proxyCommandOf(via: Via, instanceId: string): string[] | undefined {
    if (via === "instance-connect") return ["aws", "ec2-instance-connect", "open-tunnel", "--instance-id", instanceId];
    if (via !== "ssm") return undefined;
    return [
        "aws",
        "ssm",
        "start-session",
        "--target",
        instanceId,
        "--document-name",
        "AWS-StartSSHSession",
        "--parameters",
        "portNumber=22",
    ];
}

/** No more than Session Manager needs. The managed policy would also let a node read every SSM parameter. */
export function declareSsmProfile(
    name: string,
    tags: Ec2Args["tags"],
    opts: pulumi.CustomResourceOptions,
): InstanceProfile {
    const policyOf = (statement: object): string =>
        JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });
    const assumeRolePolicy = policyOf({ Action: "sts:AssumeRole", Principal: { Service: "ec2.amazonaws.com" } });
    const role = new Role(name, { namePrefix: "etcd-", assumeRolePolicy, tags }, opts);
    const channels = ["CreateControlChannel", "CreateDataChannel", "OpenControlChannel", "OpenDataChannel"].map(
        (call) => `ssmmessages:${call}`,
    );
    const policy = new RolePolicy(
        name,
        {
            role: role.name,
            policy: policyOf({ Action: ["ssm:UpdateInstanceInformation", ...channels], Resource: "*" }),
        },
        opts,
    );
    return new InstanceProfile(name, { namePrefix: "etcd-", role: role.name, tags }, { ...opts, dependsOn: policy });
}
