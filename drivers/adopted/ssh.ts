import { hostOf, portOf, withoutBrackets } from "../../base/addresses";
import type { AdoptRoute } from "../../spec/parts/adoption";
import type { Pool } from "../pool";
import { parseHostKeys } from "../ssh/connection/host-key";
import { entryNameOf, knownKeysOf, type KnownKeys } from "../ssh/connection/known-hosts";
import type { SshTarget } from "../ssh/connection/login";
import { Session } from "../ssh/connection/session";
import { Tunnel } from "../tunnel";
import { joinSocket } from "../ssh/connection/join-socket";

const FORWARD_MS = 10_000;

/** Logs in to the route's host, or else to the URL's own, and dials the URL from there. */
export function tunnelOverSsh(url: string, route: NonNullable<AdoptRoute["ssh"]>, pool: Pool): Tunnel {
    const target = {
        ...route,
        address: withoutBrackets(route.address ?? hostOf(url)),
        port: route.port ?? 22,
        user: route.user ?? "root",
    };
    return new Tunnel(async (socket) => {
        // No resource could pin a key that is seen first, and a password may go through this tunnel.
        const { hostKey, revoked } = await keysOf(target, pool);
        if (!hostKey)
            throw new Error(
                `known_hosts has no key for ${entryNameOf(target)}. Log in to it once with ssh, or pass \`adopt.through.ssh.hostKey\``,
            );
        const session = new Session({ ...target, hostKey, sudo: false }, pool);
        const [shown = ""] = parseHostKeys((await session.connect()).hostKey).fingerprints;
        if (revoked.includes(shown))
            throw new Error(
                `known_hosts lists the key of ${entryNameOf(target)} as revoked. Create new host keys there`,
            );
        const channel = await session.forward(hostOf(url), portOf(url), FORWARD_MS);
        joinSocket(socket, channel);
    });
}

function keysOf(target: SshTarget, pool: Pool): Promise<KnownKeys> {
    if (target.hostKey) return Promise.resolve({ hostKey: target.hostKey, revoked: [] });
    return pool.share("known keys", entryNameOf(target), () => knownKeysOf(target));
}
