import type { Json, NodeSpec } from "../../spec/node-spec";
import type { AdoptRoute } from "../../spec/parts/adoption";
import type { Driver } from "../driver";
import type { Pool } from "../pool";
import { wayTo } from "./route";

export const ADOPTED = "adopted";

/** A member that something else runs. We can reach only its client port. */
export async function createDriver(
    { name, clientUrl }: NodeSpec,
    through: Json | undefined,
    pool: Pool,
): Promise<Driver> {
    const way = await wayTo(clientUrl, through as AdoptRoute | undefined, pool);
    const refuse = (): Promise<never> => Promise.reject(new Error(`${name} is adopted, and is not run by this stack`));
    return {
        layout: { dataDir: "", tlsDir: "", listen: { client: "", peer: "", metrics: "" } },
        // We cannot see its process, so only its answers show whether it runs.
        inspect: () => Promise.resolve({ running: true, hasData: true, ticket: undefined }),
        reach: (listener) => (listener === "client" ? way.address : refuse()),
        readLog: () => Promise.resolve(""),
        prepare: refuse,
        writeTicket: refuse,
        start: refuse,
        stop: refuse,
        park: refuse,
        erase: refuse,
        close: () => undefined,
    };
}

/** `id` is the etcd member's id. */
export function adoptedNode({
    id,
    name,
    peerUrl,
    clientUrl,
}: Record<"id" | "name" | "peerUrl" | "clientUrl", string>): NodeSpec {
    return { id: `${ADOPTED}-${id}`, name, peerUrl, clientUrl, driver: ADOPTED, options: {} };
}
