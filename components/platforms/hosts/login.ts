import * as pulumi from "@pulumi/pulumi";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { withoutBrackets } from "../../../base/addresses";
import type { NodeContext } from "../platform";
import { bastionOf } from "../machines/ssh-host";
import type { SshHostInputs } from "../../../dynamic-providers/platforms/ssh-host";
import type { Former } from "../../cluster/reclaim";
import type { HostArgs } from "./args";

/** Only while the node is being reclaimed. A machine that is rebuilt later has another key. */
export function pinsOf({ logins }: Former, former: NodeContext["former"]): pulumi.Output<SshHostInputs["formerPins"]> {
    const pins = pulumi.all([logins, former]).apply(([all, node]) => {
        const login = node && (all[node.id] as SshLogin | undefined);
        return login && { host: login.hostKey, bastion: login.bastion?.hostKey };
    });
    return pulumi.unsecret(pins);
}

export function loginOf(host: pulumi.Unwrap<HostArgs>): SshLogin {
    const {
        port = 22,
        user = "root",
        sudo = user !== "root",
        privateKey,
        passphrase,
        agent,
        bastion,
        proxyCommand,
    } = host;
    if (bastion && proxyCommand)
        throw new Error(
            `The host "${host.name}" has both a \`bastion\` and a \`proxyCommand\`. Remove one of the two.`,
        );
    const key = { privateKey, passphrase, agent };
    return {
        address: withoutBrackets(host.address),
        port,
        user,
        sudo,
        ...key,
        hostKey: host.hostKey,
        bastion: bastionOf(bastion, key),
        proxyCommand,
    };
}
