import type { TimeoutName } from "../spec/parts/timeouts";
import type { Wait } from "./decisions";
import type { Node, View } from "./view";

interface WaitEntry {
    /** The entry of `timeouts` that limits the wait. The wait gets `share` of that time, and no more than `atMostMs`. */
    limit: { timeout: TimeoutName; share?: number; atMostMs?: number };
    /** If true, a wait that times out marks its node as failed and the run goes on. If false, the run ends. */
    blamesNode: boolean;
    /** The time that the platform takes to place the awaited node does not count against the limit. */
    awaitsPlacing?: boolean;
    /** What a forecast assumes: that the node comes to serve, that it stays silent, or that time alone ends the wait. */
    assume: "serves" | "silent" | "passes";
    /** What is awaited, for a wait that names a node. */
    words(node: Node, view: View): string;
}

const FOR_NODE: WaitEntry = {
    limit: { timeout: "start" },
    blamesNode: true,
    assume: "serves",
    words: ({ name, member }) => `${name} to ${member?.isLearner ? "catch up" : "answer"}`,
};
const FOR_CLUSTER: WaitEntry = { limit: FOR_NODE.limit, blamesNode: false, assume: "passes", words: () => "" };

export const WAITS: Record<Wait["for"], WaitEntry> = {
    /** For members that this run has started. */
    quorum: { ...FOR_CLUSTER, awaitsPlacing: true },
    /** Among members that were running. The limit is several elections, at etcd's default timers. */
    election: { ...FOR_CLUSTER, limit: { timeout: "start", atMostMs: 10_000 }, awaitsPlacing: true },
    service: { ...FOR_NODE, awaitsPlacing: true },
    contact: FOR_NODE,
    "catch-up": { ...FOR_NODE, limit: { timeout: "join" }, awaitsPlacing: true },
    /** The short grace that a voter gets before it is removed as dead. */
    "sign-of-life": { ...FOR_NODE, limit: { timeout: "start", atMostMs: 5000 }, assume: "silent" },
    /** The grace that a running voter gets before it is restarted as hung. */
    answer: { ...FOR_NODE, limit: { timeout: "start", atMostMs: 10_000 }, assume: "silent" },
    /** A proxy that hangs is started again, and its three starts share the time. */
    "proxy-start": { ...FOR_NODE, limit: { timeout: "start", share: 1 / 3 }, awaitsPlacing: true },
    endpoint: {
        limit: { timeout: "join" },
        blamesNode: false,
        assume: "serves",
        words: ({ name, wanted, proxy, listed, inService }) =>
            `the endpoint to ${wanted && !(listed === false && inService) ? "send" : "stop sending"} clients to ${proxy ? "the proxy " : ""}${name}`,
    },
    proxy: {
        ...FOR_CLUSTER,
        words: ({ name }, { observed }) =>
            `the proxy ${observed.laggingProxy ?? ""} to serve from a member that stays, before ${name} leaves`,
    },
    storage: { ...FOR_CLUSTER, words: ({ name }) => `${name} to convert its data` },
    agreement: {
        ...FOR_CLUSTER,
        limit: { timeout: "change", atMostMs: 5000 },
        words: ({ name }) => `${name} to list the same members as the leader`,
    },
};

/** The node that keeps this wait from ending because its platform is still placing it. */
export function beingPlaced(wait: Wait, { nodes, desired }: View): Node | undefined {
    if (!WAITS[wait.for].awaitsPlacing || desired.intent === "destroy") return undefined;
    // The quorum may be waiting for any member, except one that the user has replaced.
    const isAwaited = ({ id, wanted, starts, failure }: Node): boolean =>
        "node" in wait ? id === wait.node : !failure && (wanted || starts !== undefined);
    return nodes.find((node) => node.placing && isAwaited(node));
}
