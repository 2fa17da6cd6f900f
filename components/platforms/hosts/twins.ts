// Two hosts with one address are one machine, on which their members would share ports and files.
import type * as pulumi from "@pulumi/pulumi";
import { clipped } from "../../../base/shown";
import { known } from "../../../spec/unknown";
import { asUrlHost } from "../../../base/addresses";
import type { HostArgs } from "./args";

/** Returns a check that throws for a host with an address that it has seen on another. It skips what is not known yet. */
export function duplicateAddressCheck(): (host: pulumi.Unwrap<HostArgs>) => void {
    const seen = new Map<string, string>();
    return ({ name, address, peerAddress = address, port = 22, bastion, proxyCommand }) => {
        // Behind another port or another route, the same address can be another machine.
        const route = [port, bastion?.address, bastion && (bastion.port ?? 22), proxyCommand];
        const ways = [
            { at: peerAddress, by: "the other members", route: [] },
            { at: address, by: "SSH", route },
        ];
        for (const { at, by, route } of ways.filter((way) => known(way))) {
            const key = JSON.stringify([canonical(at), by, route]);
            const twin = seen.get(key);
            if (twin !== undefined) {
                const [first, second] = [twin, name].map(clipped).sort();
                throw new Error(
                    `The hosts "${first ?? ""}" and "${second ?? ""}" are both reached at ${clipped(canonical(at))} by ${by}, ` +
                        "so they are one machine. Correct the address of one, or take it off the list.",
                );
            }
            seen.set(key, name);
        }
    };
}

const canonical = (address: string): string => asUrlHost(address).replace(/\.$/, "");
