import * as pulumi from "@pulumi/pulumi";
import { declareDynamic } from "../../dynamic-resource";
import { declareTag } from "../tag";
import { AWS_LOGIN_FIELDS } from "./login-fields";

/** Makes the AWS CLI and SDK use the region and the login of the AWS provider, and checks that the route's programs are there. */
export function cliEnvironment(
    name: string,
    region: pulumi.Output<string>,
    via: string,
    opts: pulumi.CustomResourceOptions,
): pulumi.Output<Record<string, string>> {
    // The SDK gives a resource an output for each of its inputs.
    const provider = opts.parent?.getProvider("aws:ec2/instance:Instance") as
        Partial<Record<string, pulumi.Output<unknown>>> | undefined;
    const config = new pulumi.Config("aws");
    const given = Object.entries(AWS_LOGIN_FIELDS).map(([key, variable]) => [
        variable,
        pulumi.secret(provider ? provider[key] : config.getSecret(key)),
    ]);
    const freshScope = declareTag(name, "login", opts);
    const props = {
        ...Object.fromEntries(given),
        AWS_REGION: region,
        via,
        freshScope,
        environment: pulumi.secret(""),
    } as {
        environment: unknown;
    };
    return declareDynamic<{ environment: Record<string, string> }>("AwsAccess", name, props, {
        ...opts,
        additionalSecretOutputs: ["environment", ...Object.values(AWS_LOGIN_FIELDS)],
    }).environment;
}
