import * as pulumi from "@pulumi/pulumi";
import type { Login } from "../../../drivers/kubernetes/client/kubeconfig";

type LoginInputs = Record<keyof Login | "providerNamespace", pulumi.Input<string | undefined>>;

/** The connection settings of the Kubernetes provider that this resource's children use. */
export function providerLogin(parent: pulumi.Resource | undefined): LoginInputs {
    const provider = parent?.getProvider("kubernetes:core/v1:Service");
    if (!provider) {
        const config = new pulumi.Config("kubernetes");
        return {
            kubeconfig: config.getSecret("kubeconfig"),
            context: config.get("context"),
            cluster: config.get("cluster"),
            providerNamespace: config.get("namespace"),
        };
    }
    // The SDK gives a resource an output for each of its inputs, though Provider's type does not declare them.
    const given = provider as Partial<Record<keyof Login | "namespace", pulumi.Output<string | undefined>>>;
    if (!("kubeconfig" in given)) {
        throw new Error(
            "The Kubernetes provider in `providers` is only a reference, which does not tell where it connects. " +
                "Pass one that this program made with `new k8s.Provider`.",
        );
    }
    return {
        kubeconfig: pulumi.secret(given.kubeconfig),
        context: given.context,
        cluster: given.cluster,
        providerNamespace: given.namespace,
    };
}
