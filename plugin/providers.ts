// The providers that the plugin passes to a component.
import * as pulumi from "@pulumi/pulumi";
import { AWS_LOGIN_FIELDS } from "../components/platforms/ec2/login-fields";
import { registeredUrn } from "../components/outputs";

/** The settings that the platforms read from a provider, to log in as it does. */
const LOGIN_FIELDS: Partial<Record<string, string[]>> = {
    kubernetes: ["kubeconfig", "context", "cluster", "namespace"],
    aws: Object.keys(AWS_LOGIN_FIELDS),
};

class Provider extends pulumi.ProviderResource {}

/**
 * A default provider's name has the plugin's version in it. After an upgrade, Pulumi would then run deletes in the
 * earlier release, in a process that has not seen what the run's other hooks have.
 */
export const declareHooksProvider = (): pulumi.ProviderResource => new Provider("etcd-cluster", "hooks", {});

/** The engine passes only references, so this asks it for the settings of each provider that has a login. */
export async function withLogins(
    references: pulumi.ComponentResourceOptions["providers"],
): Promise<Record<string, pulumi.ProviderResource>> {
    const entries = Object.entries(references ?? {}).map(
        async ([name, reference]): Promise<[string, pulumi.ProviderResource]> => {
            const fields = LOGIN_FIELDS[name];
            if (!fields) return [name, reference];
            const urn = await registeredUrn(reference);
            return [
                name,
                new Provider(name, name, Object.fromEntries(fields.map((field) => [field, undefined])), { urn }),
            ];
        },
    );
    return Object.fromEntries(await Promise.all(entries));
}
