// How the machine that runs Pulumi gets to an instance.
import { InstanceProfile } from "@pulumi/aws/iam/instanceProfile";
import { Role } from "@pulumi/aws/iam/role";
import { RolePolicy } from "@pulumi/aws/iam/rolePolicy";
import * as pulumi from "@pulumi/pulumi";
import { declareHosted } from "../hosted-resource";
import type { Ec2Args, SshRouteArgs } from "./args";

const VARIABLES = {
    profile: "AWS_PROFILE",
    accessKey: "AWS_ACCESS_KEY_ID",
    secretKey: "AWS_SECRET_ACCESS_KEY",
    token: "AWS_SESSION_TOKEN",
};

/** Makes the AWS CLI use the region, the profile and the keys that the provider was given. */
export function cliEnvironment(
    name: string,
    region: pulumi.Output<string>,
    opts: pulumi.CustomResourceOptions,
): pulumi.Output<Record<string, string>> {
    // The SDK gives a resource an output for each of its inputs.
    const provider = opts.parent?.getProvider("aws:ec2/instance:Instance") as
        Partial<Record<string, pulumi.Output<unknown>>> | undefined;
    const config = new pulumi.Config("aws");
    const given = Object.entries(VARIABLES).map(([key, variable]) => [
        variable,
        pulumi.secret(provider ? provider[key] : config.getSecret(key)),
    ]);
    const props = { ...Object.fromEntries(given), AWS_REGION: region, environment: pulumi.secret("") } as {
        environment: unknown;
    };
    return declareHosted<{ environment: Record<string, string> }>("AwsAccess", name, props, {
        ...opts,
        additionalSecretOutputs: ["environment", ...Object.values(VARIABLES)],
    }).environment;
}

export function proxyCommandOf(via: SshRouteArgs["via"] = "ssm", instanceId: string): string[] | undefined {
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
