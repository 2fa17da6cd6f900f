// What hosts() and ec2() share.
import * as pulumi from "@pulumi/pulumi";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import type { SshHostInputs, SshHostState } from "../../../dynamic-providers/platforms/ssh-host";
import { withoutBrackets, asUrlHost } from "../../../base/addresses";
import { declareDynamic } from "../../dynamic-resource";
import { whenMadeWith } from "../../outputs";
import type { SshKeyArgs, BastionArgs } from "./args";

/** A bastion with no key or agent of its own uses `key`. */
export function bastionOf(
    bastion: pulumi.Unwrap<BastionArgs> | undefined,
    key: pulumi.Unwrap<SshKeyArgs> = {},
): SshLogin["bastion"] {
    if (!bastion) return undefined;
    const lent = (bastion.privateKey ?? bastion.agent) ? {} : key;
    return { ...bastion, ...lent, address: withoutBrackets(bastion.address), port: bastion.port ?? 22 };
}

export function urlOf(tls: boolean, address: string, port: number): string {
    // The URL class spells an IPv6 address as etcd will.
    return `${tls ? "https" : "http"}://${asUrlHost(address)}:${port}`;
}

/** Declares the resource that first logs in to a node's machine. The login that it returns has the pinned keys. */
export function declareSshHost(
    resourceName: string,
    inputs: { [Key in keyof SshHostInputs]: pulumi.Input<SshHostInputs[Key]> },
    opts: pulumi.CustomResourceOptions,
): { resource: pulumi.Resource; login: pulumi.Output<SshLogin> } {
    const given = pulumi.secret(inputs.login) as pulumi.Output<SshLogin>;
    const resource = declareDynamic<Omit<SshHostState, "formerPins">>(
        "SshHost",
        resourceName,
        { patienceMs: undefined, ...inputs, login: given, pins: undefined },
        { ...opts, additionalSecretOutputs: ["login"] },
    );
    const login = whenMadeWith(resource.pins, given, (pins, { hostKey, bastion, ...rest }): SshLogin => ({
        ...rest,
        hostKey: hostKey ?? pins.host,
        bastion: bastion && { ...bastion, hostKey: bastion.hostKey ?? pins.bastion },
    }));
    return { resource, login };
}
