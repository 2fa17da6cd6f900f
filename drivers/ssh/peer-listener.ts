// A node's peer port listens on its advertised address if the machine has that address, which it does not behind NAT.
// Nodes installed by an earlier release of this package keep listening on every address. A file marks the newer nodes.
import { isIP } from "node:net";
import { withoutBrackets } from "../../base/addresses";
import type { Paths } from "./paths";
import { quote } from "../../base/quote";
import { valuesOf } from "./scripts";

/** With this address, Go listens on IPv6 too. */
export const EVERY_ADDRESS = "0.0.0.0";

const markOf = ({ settings }: Paths): string => `${settings}/binds-peer-address`;

export const markNewNodeScript = (paths: Paths): string => `: >${markOf(paths)}`;

/** etcd binds only to an IP address. We do not resolve a name for it, since the name may later point elsewhere. */
export function printBindableScript(paths: Paths, peerUrl: string): string {
    const address = withoutBrackets(new URL(peerUrl).hostname);
    if (!isIP(address)) return "";
    return `if [ -e ${markOf(paths)} ] && [ -n "$(ip -o address show to ${quote(address)} 2>/dev/null)" ]; then echo bindable=yes; fi`;
}

/** `output` is that of a script with `printBindableScript` in it. */
export function peerListenerOf(output: string, peerUrl: string, port: number): string {
    return `${valuesOf(output, "bindable").length > 0 ? new URL(peerUrl).hostname : EVERY_ADDRESS}:${port}`;
}
