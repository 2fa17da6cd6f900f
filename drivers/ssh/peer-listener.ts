// Where a node's peer port listens: at its advertised address if the machine has that, as one behind NAT does not.
// A node that an earlier release installed listens on every address, and goes on doing so. A file marks the others.
import { isIP } from "node:net";
import { withoutBrackets } from "../../base/addresses";
import type { Paths } from "./paths";
import { quote } from "../../base/quote";
import { valuesOf } from "./scripts";

/** Go listens on IPv6 too at this one. */
export const EVERY_ADDRESS = "0.0.0.0";

const markOf = ({ settings }: Paths): string => `${settings}/binds-peer-address`;

export const markNewNodeScript = (paths: Paths): string => `: >${markOf(paths)}`;

/** etcd binds only to an IP address. A name is not resolved for it, since the name may later lead to another. */
export function printBindableScript(paths: Paths, peerUrl: string): string {
    const address = withoutBrackets(new URL(peerUrl).hostname);
    if (!isIP(address)) return "";
    return `if [ -e ${markOf(paths)} ] && [ -n "$(ip -o address show to ${quote(address)} 2>/dev/null)" ]; then echo bindable=yes; fi`;
}

/** `output` is that of a script with `printBindableScript` in it. */
export function peerListenerOf(output: string, peerUrl: string, port: number): string {
    return `${valuesOf(output, "bindable").length > 0 ? new URL(peerUrl).hostname : EVERY_ADDRESS}:${port}`;
}
