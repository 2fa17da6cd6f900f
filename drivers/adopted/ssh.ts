import { hostOf, portOf, withoutBrackets } from "../../base/addresses";
import type { AdoptRoute } from "../../spec/parts/adoption";
import type { Pool } from "../pool";
import { entryNameOf, knownKeysOf } from "../ssh/connection/known-hosts";
import { Session } from "../ssh/connection/session";
import { Tunnel } from "../tunnel";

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
        const hostKey = target.hostKey ?? (await knownKeysOf(target)).hostKey;
        if (!hostKey)
            throw new Error(
                `known_hosts has no key for ${entryNameOf(target)}. Log in to it once with ssh, or pass \`adopt.through.ssh.hostKey\``,
            );
        const session = new Session({ ...target, hostKey, sudo: false }, pool);
        const channel = await session.forward(hostOf(url), portOf(url), FORWARD_MS);
        channel.on("error", () => socket.destroy()).on("close", () => socket.end());
        if (socket.destroyed) channel.close();
        socket.on("close", () => {
            channel.close();
        });
        socket.pipe(channel).pipe(socket);
    });
}
