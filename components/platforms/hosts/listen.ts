// The `listen` argument, shared and on each host.
import { isIP } from "node:net";
import type * as pulumi from "@pulumi/pulumi";
import { withoutBrackets, asUrlHost } from "../../../base/addresses";
import { clipped } from "../../../base/shown";
import { EVERY_ADDRESS, type Listen } from "../../../drivers/ssh/listeners";
import { fields, must } from "../../../spec/checks";
import { known } from "../../../spec/unknown";
import type { HostArgs } from "./args";

const PEER_ADDRESS = "peerAddress";

/** A URL has no place for the `%` of a link-local address. */
const isAddress = (value: unknown): boolean =>
    typeof value === "string" && isIP(withoutBrackets(value)) !== 0 && !value.includes("%");

const address = must<string>(
    (value) => value === PEER_ADDRESS || isAddress(value),
    `an IP address with no port, "${EVERY_ADDRESS}" for every address, or "${PEER_ADDRESS}"`,
);

export const LISTEN = fields({ client: address, peer: address, metrics: address });

/** The addresses of one host, or undefined if none is set. It skips what is not known yet. */
export function listenOf(
    shared: Listen | undefined,
    host: Pick<pulumi.Unwrap<HostArgs>, "name" | "address" | "peerAddress" | "listen">,
): Listen | undefined {
    if (!known([shared, host.listen, host.peerAddress ?? host.address])) return undefined;
    const entries = (["client", "peer", "metrics"] as const).flatMap((role) => {
        const given = host.listen?.[role] ?? shared?.[role];
        if (given === undefined) return [];
        const at = given === PEER_ADDRESS ? (host.peerAddress ?? host.address) : given;
        if (!isAddress(at)) {
            throw new Error(
                `\`listen.${role}\` is "${PEER_ADDRESS}", which for the host "${clipped(host.name)}" is the name ${clipped(at)}, ` +
                    "and etcd listens only on IP addresses. Pass that host a `listen` of its own.",
            );
        }
        const spelt = asUrlHost(at);
        return [[role, spelt === "[::]" ? EVERY_ADDRESS : spelt] as const];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
