// What one command works with: the kit, the terminal and the connections to the cluster.
import { nearest } from "../base/nearest";
import { ADOPTED } from "../drivers/adopted/driver";
import { Connections } from "../drivers/connections";
import { NAMESPACE_UID } from "../drivers/pool";
import { labelOf } from "../dynamic-providers/reclaim/request";
import { explain } from "../dynamic-providers/words/cures";
import type { Context } from "../reconciler/context";
import { presentNodes } from "../reconciler/locate";
import { expectedOf, observe, type Sighting } from "../reconciler/observe/observe";
import type { Fleet } from "../reconciler/run/fleet";
import { withFleet } from "../reconciler/survey";
import type { Kit } from "../spec/kit";
import type { NodeSpec } from "../spec/node-spec";
import { misuse } from "./exit";
import type { AgeKeys } from "./kit/file";
import type { Terminal } from "./terminal";

/** The cluster, as one observation has found it. */
export interface Look extends Sighting {
    fleet: Fleet;
    /** Its present nodes, which an old kit may lack. */
    nodes: NodeSpec[];
}

export class Session {
    readonly context: Context;

    constructor(
        readonly kit: Kit,
        readonly terminal: Terminal,
        readonly ageKeys: AgeKeys,
    ) {
        const connections = new Connections({ namespaceUid: process.env[NAMESPACE_UID] }, (line) => {
            terminal.say(line);
        });
        this.context = {
            connections,
            credentials: kit.credentials,
            explain,
            onEvent({ level, message }) {
                if (level === "status") terminal.progress(message);
                else terminal.say(message);
            },
        };
    }

    /** Lends a way to observe the cluster. Connections stay open between observations. `nodes` come before the kit's. */
    watching<Result>(use: (look: () => Promise<Look>) => Promise<Result>, nodes?: NodeSpec[]): Promise<Result> {
        const { kit } = this;
        const spec = { ...kit.spec, nodes: nodes ?? kit.spec.nodes };
        const wanted = spec.nodes.map(({ id }) => id);
        return withFleet(spec, kit.status, this.context, (fleet) =>
            use(async () => {
                const once = (): Promise<Sighting> => observe(fleet, expectedOf(spec, kit.status, wanted));
                const first = await once();
                // An election must not pass for a lost quorum.
                const { quorum, nodes: seen } = first.observed;
                const sighting =
                    !quorum && seen.some(({ hasLeader, version }) => hasLeader && version) ? await once() : first;
                const found = { ...sighting, nodes: fleet.links.map((link) => link.spec) };
                return { ...sighting, fleet, nodes: presentNodes(kit, found) };
            }),
        );
    }

    looking<Result>(use: (look: Look) => Result | Promise<Result>): Promise<Result> {
        return this.watching(async (look) => use(await look()));
    }

    close(): void {
        this.context.connections.close();
    }
}

export const ownAmong = (nodes: NodeSpec[]): NodeSpec[] => nodes.filter(({ driver }) => driver !== ADOPTED);

/** Takes a member's name, that name without its random end, or its host's name in `hosts()`. */
export function memberCalled(given: string, nodes: NodeSpec[]): NodeSpec {
    const names = nodes.map(({ name }) => name);
    const named = nodes.filter(({ name }) => name === given);
    const [node, other] =
        named.length > 0
            ? named
            : nodes.filter(({ name, location }) => [labelOf(name), location?.host].includes(given));
    if (node?.driver === ADOPTED) throw misuse(`${node.name} is adopted, so the package has no way to its machine.`);
    if (node && !other) return node;
    const meant = nearest(given, names);
    const problem = other ? `"${given}" fits more than one member` : `The cluster has no member "${given}"`;
    throw misuse(`${problem}. ${meant && !other ? `Did you mean ${meant}?` : `Its members are ${names.join(", ")}.`}`);
}
