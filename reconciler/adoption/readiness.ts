// Whether an adoption can begin.
import type { Diagnosis } from "../../base/diagnosis";
import { wayTo } from "../../drivers/adopted/route";
import type { Pool } from "../../drivers/pool";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import { Dialler, type Answer } from "./dialler";
import { discover, type Discovery } from "./discover";
import { peerError } from "./peers";
import { unreachedError } from "./routes";

/** What would stop the adoption halfway. */
export async function obstacleOf(
    { nodes, routes }: Discovery,
    { retire }: AdoptOptions,
    { pki, adopted }: Identity,
    pool: Pool,
): Promise<Diagnosis | undefined> {
    const addressOf = async (url: string): Promise<string> => (await wayTo(url, adopted?.through, pool)).address;
    // A run that retires the old members removes a dead one too, if the others are a quorum.
    const canDoWithout = retire && 2 * routes.filter(({ misses }) => misses).length < routes.length;
    return (canDoWithout ? undefined : unreachedError(routes)) ?? (pki && (await peerError(nodes, pki, addressOf)));
}

/** Lends the old members that answer. It throws if they cannot be adopted. */
export async function withAdoptable<Result>(
    adopt: AdoptOptions,
    identity: Identity,
    pool: Pool,
    use: (answers: Answer[]) => Promise<Result> | Result,
): Promise<Result> {
    const found = await discover(adopt, identity, pool);
    const obstacle = await obstacleOf(found, adopt, identity, pool);
    if (obstacle) throw obstacle;
    return Dialler.with(identity, pool, async (dialler) => {
        const replies = await Promise.all(found.nodes.map(({ clientUrl }) => dialler.ask(clientUrl)));
        return use(replies.filter((reply) => "status" in reply));
    });
}
