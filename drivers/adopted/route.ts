// Reaches a URL of an adopted member: directly, through the Kubernetes API server, or over SSH.
import { addressOf } from "../../base/addresses";
import type { AdoptRoute } from "../../spec/parts/adoption";
import type { Pool } from "../pool";
import type { Tunnel } from "../tunnel";

export interface Way {
    /** Where this machine dials. */
    address: Promise<string>;
    /** Why the latest connection did not get through. */
    failure?: unknown;
}

/** A run has one tunnel for each URL, which closes with the pool. */
export async function wayTo(url: string, through: AdoptRoute | undefined, pool: Pool): Promise<Way> {
    if (!through) return { address: Promise.resolve(addressOf(url)) };
    return pool.share("adopted tunnel", [addressOf(url), through], async (): Promise<Tunnel> => {
        const tunnel = through.kubernetes
            ? (await import("./pods.js")).tunnelToPod(url, through.kubernetes, pool)
            : (await import("./ssh.js")).tunnelOverSsh(url, through.ssh ?? {}, pool);
        pool.closed.addEventListener("abort", () => {
            tunnel.close();
        });
        return tunnel;
    });
}
