// A Cluster's `accessKit`, and the User and the Role that another stack declares with it.
import * as pulumi from "@pulumi/pulumi";
import { digestOf } from "../../base/json";
import { formatAccessKit, parseAccessKit } from "../../spec/access-kit";
import type { Login, Server } from "../cluster/client-config";
import { handleOf } from "../cluster/cluster-handle";
import { declareDynamic } from "../dynamic-resource";
import { whenMadeWith } from "../outputs";
import { checkedOn } from "../refusal";

export function accessKitOf(
    cluster: Server & Login & { clientPassword: pulumi.Output<string> },
): pulumi.Output<string> {
    const { clientUrls, endpoint, caCert, clientCert, clientKey } = cluster;
    const clientPassword = handleOf(cluster).hasPasswords ? cluster.clientPassword : undefined;
    const rest = pulumi.output({
        token: handleOf(cluster).token,
        endpoint,
        caCert,
        clientCert,
        clientKey,
        clientPassword,
    });
    const text = whenMadeWith(clientUrls, rest, (urls, { token, endpoint: stable, ...login }) =>
        formatAccessKit({ cluster: digestOf({ token }), endpoints: stable ? [stable, ...urls] : urls, ...login }),
    );
    return pulumi.secret(text);
}

export const isAccessKit = (cluster: unknown): boolean =>
    typeof cluster === "string" || cluster instanceof Promise || pulumi.Output.isInstance(cluster);

/** Returns the name of the user or role, once it exists. */
export function declareWithAccessKit(
    kind: "User" | "Role",
    name: string,
    accessKit: unknown,
    inputs: pulumi.Inputs & { name: pulumi.Input<string> },
    parent: pulumi.Resource,
): pulumi.Output<string> {
    const kit = pulumi.secret([accessKit]).apply(([given]) => checkedOn(parent, () => parseAccessKit(given)));
    const stack = `${pulumi.getProject()}/${pulumi.getStack()}`;
    const opts = { parent, additionalSecretOutputs: ["kit", "password"] };
    return declareDynamic<{ name: string }>(`Guest${kind}`, name, { ...inputs, kit, stack }, opts).name;
}
