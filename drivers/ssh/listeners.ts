// The addresses on which a node listens.
// By default its peer port listens on its advertised address if the machine has that address, which it does not behind NAT.
import { isIP } from "node:net";
import { withoutBrackets, asUrlHost, hostOf } from "../../base/addresses";
import { quote } from "../../base/quote";
import type { NodeLayout } from "../../etcd/config/config";
import type { Ports } from "../../etcd/config/ports";
import { hasMark } from "./installed/marks";
import type { Paths } from "./paths";
import { valuesOf } from "./scripts";

/** With this address, Go listens on IPv6 too. */
export const EVERY_ADDRESS = "0.0.0.0";
export const LOOPBACK = "127.0.0.1";
const LISTENING = "0A";

/** The IP addresses that the user has chosen, each as a URL spells it. */
export type Listen = Partial<Record<keyof Ports, string>>;

export type ListenerOptions = {
    /** With `http`, the client port serves only gRPC. */
    ports: Ports & { http?: number };
    /** The default of `listen.metrics`. */
    metricsHost: string;
    listen?: Listen;
};

/** etcd binds only to an IP address. We do not resolve a name for it, since the name may later point elsewhere. */
export function printBindableScript(paths: Paths, peerUrl: string): string {
    const address = hostOf(peerUrl);
    if (!isIP(address)) return "";
    return `if ${hasMark(paths, "binds-peer-address")} && [ -n "$(ip -o address show to ${quote(address)} 2>/dev/null)" ]; then echo bindable=yes; fi`;
}

/** `output` is that of a script with `printBindableScript` in it. */
export function listenersOf(options: ListenerOptions, peerUrl: string, output = ""): NodeLayout["listen"] {
    const { ports, metricsHost, listen: { client = EVERY_ADDRESS, peer, metrics = metricsHost } = {} } = options;
    const bindable = valuesOf(output, "bindable").length > 0 ? new URL(peerUrl).hostname : EVERY_ADDRESS;
    return {
        client: withLoopback(client, ports.client),
        peer: `${peer ?? bindable}:${ports.peer}`,
        metrics: withLoopback(metrics, ports.metrics),
        ...(ports.http && { http: withLoopback(client, ports.http) }),
    };
}

/** Our tunnels and the backup timer dial loopback, so they work before, during and after a change of address. */
function withLoopback(address: string, port: number): string {
    const addresses = address === EVERY_ADDRESS || address === LOOPBACK ? [address] : [address, LOOPBACK];
    return addresses.map((each) => `${each}:${port}`).join(",");
}

/** The port in one of the URL lists of a configuration file, which may have been edited. */
export function portIn(urls: unknown): number | undefined {
    const [, port] = /:([1-9]\d{3,4})$/.exec(String(urls)) ?? [];
    return port === undefined ? undefined : Number(port);
}

/** Prints the machine's addresses, and those that the host of `peerUrl` stands for there. */
export function printAddressesScript(peerUrl: string): string {
    const host = quote(hostOf(peerUrl));
    return `ip -o address 2>/dev/null | while read -r _ _ _ address _; do echo "address=\${address%/*}"; done
        getent ahosts ${host} | while read -r address _; do echo "advertised=$address"; done`;
}

/**
 * Throws for an address on which etcd could not listen, or on which nobody would look for it. The gate would miss the
 * latter, since it comes through loopback. `output` is that of `printAddressesScript`, and is empty without `ip`.
 */
export function requireListenable(listen: Listen, output: string): void {
    const own = valuesOf(output, "address").map(asUrlHost);
    const advertised = valuesOf(output, "advertised")
        .map(asUrlHost)
        .filter((address) => own.includes(address));
    for (const [role, address] of Object.entries(listen)) {
        if (own.length === 0 || address === EVERY_ADDRESS) continue;
        const fact = `\`listen.${role}\` is ${withoutBrackets(address)}`;
        if (!own.includes(address)) {
            const choices = own.map(withoutBrackets).join(", ");
            throw new Error(`${fact}, which the machine does not have. Pass one of ${choices}, or "${EVERY_ADDRESS}"`);
        }
        if (role !== "metrics" && advertised.length > 0 && !advertised.includes(address)) {
            const dialled = advertised.map(withoutBrackets)[0] ?? "";
            throw new Error(
                `${fact}, but ${role}s dial its \`peerAddress\`, ${dialled}. Pass that, or "${EVERY_ADDRESS}"`,
            );
        }
    }
}

/** Prints in hex the TCP ports on which the machine listens, except those of one user. */
export function printTakenPortsScript(user?: string): string {
    return `own=${user ? `$(id -u ${user} 2>/dev/null || true)` : ""}
        cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | while read -r _ here _ state _ _ _ user _; do
            [ "$state" != ${LISTENING} ] || [ "$user" = "$own" ] || echo "taken=\${here#*:}"
        done`;
}

export const takenPortsIn = (output: string): number[] => valuesOf(output, "taken").map((hex) => parseInt(hex, 16));

/** For a member that has a ticket. On a port that is taken, our calls would reach another program, or another etcd. */
export function requireFreePorts({ ports }: ListenerOptions, config: Record<string, unknown>, output: string): void {
    const taken = takenPortsIn(output);
    const present = Object.entries(config).flatMap(([key, urls]) => (key.startsWith("listen-") ? [portIn(urls)] : []));
    for (const [role, port] of Object.entries(ports))
        if (present.length > 0 && !present.includes(port) && taken.includes(port))
            throw new Error(`its ${role} port ${port} is in use. Free it, or pass other \`ports\``);
}
