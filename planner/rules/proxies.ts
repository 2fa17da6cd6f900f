// Proxies are nodes with no vote and no data, so the only promise is that at most one is down at a time.
import type { Decision } from "../decisions";
import { NO_EFFECT, oneAction, QUICK_CHANGE, type Table } from "../entries";
import { STARTS_PER_NODE, withNode } from "../history";
import type { Node, Rule, View } from "../view";
import { drain } from "../facts/stopping";

declare module "../decisions" {
    interface Steps {
        /** `because` says why a running proxy is restarted. It is empty for a stopped proxy. */
        "start-proxy": OnNode & { because: string };
        "repoint-proxy": OnNode;
        "stop-proxy": OnNode;
    }
    interface Actions {
        "start-proxy": OnNode;
        "repoint-proxy": OnNode;
        "stop-proxy": OnNode;
    }
}

type ProxyAction = "start-proxy" | "repoint-proxy" | "stop-proxy";

export const table: Table<ProxyAction, ProxyAction> = {
    steps: {
        "start-proxy": {
            traits: { ...QUICK_CHANGE, starts: true },
            words: ({ node, because }) =>
                because ? `restart the proxy ${node.name}, ${because}` : `start the proxy ${node.name}`,
            actions: ({ node }) => [{ do: "start-proxy", node: node.id }],
            remember: (history, { node }) => withNode(history, node, { failure: undefined }),
        },
        "repoint-proxy": oneAction(
            "repoint-proxy",
            QUICK_CHANGE,
            (name) => `give the proxy ${name} the present members for its next start`,
        ),
        "stop-proxy": oneAction("stop-proxy", QUICK_CHANGE, (name) => `stop the proxy ${name}`),
    },
    effects: { "start-proxy": NO_EFFECT, "repoint-proxy": NO_EFFECT, "stop-proxy": NO_EFFECT },
};

/** A proxy can hang as it starts, or back off for minutes from a member that was briefly away. A new process cures both. */
export const awaitStartedProxy: Rule = ({ nodes }) => {
    const proxy = nodes.find(({ starts }) => starts);
    if (!proxy?.starts) return undefined;
    const { id: node, starts, failure, problem, running } = proxy;
    if (failure && (problem?.lasting || starts.count >= STARTS_PER_NODE))
        return { kind: "blocked", code: "proxy-failed", node };
    return failure || running === false ? starts.step : { kind: "wait", for: "proxy-start", node };
};

/** A proxy that this run has started must take clients before any other is stopped. */
export const awaitListedProxy: Rule = ({ nodes }) => {
    const proxy = nodes.find((node) => node.ready && node.done?.includes("start-proxy") && isOutOfService(node));
    return proxy && enterService(proxy)[0];
};

export const tendProxies: Rule = (view) => proxyPlan(view)[0]?.[0];

/** What is left to do, in order, as one list of decisions for each proxy. A plan shows only the last of each list. */
export function proxyPlan({ nodes }: View): Decision[][] {
    const wanted = nodes.filter((node) => node.wanted && node.inspection === "seen");
    const ready = wanted.filter((node) => node.ready);
    const current = ready.filter(({ proxy }) => proxy?.changes.length === 0);
    const start = ({ id }: Node, because = ""): Decision[] => [{ kind: "start-proxy", node: id, because }];
    return [
        // A proxy that is to be started anyway is repaired then.
        ...current.filter(({ drift }) => drift?.length).map(({ id }): Decision[] => [{ kind: "repair", node: id }]),
        ...current
            .filter(({ proxy }) => proxy?.needsNewTicket)
            .map(({ id }): Decision[] => [{ kind: "repoint-proxy", node: id }]),
        ...wanted.filter(({ running }) => !running).map((node) => start(node)),
        ...wanted.filter((node) => node.running && !node.ready).map((n) => start(n, `since ${n.proxy?.fault ?? ""}`)),
        ...current.filter(isOutOfService).map(enterService),
        ...nodes
            .filter((node) => node.wanted && node.inspection !== "seen")
            .map(({ id }): Decision[] => [{ kind: "blocked", code: "proxy-unusable", node: id }]),
        ...ready
            .filter((n) => !current.includes(n))
            .map((n) => start(n, `with ${n.proxy?.changes.join(" and ") ?? ""}`)),
        ...nodes.filter((node) => !node.wanted && node.running).map(leaveService),
    ];
}

const isOutOfService = ({ listed, inService }: Node): boolean => listed === false || inService === false;

function enterService({ id: node, listed }: Node): Decision[] {
    const wait: Decision = { kind: "wait", for: "endpoint", node };
    return listed === false ? [{ kind: "list", node }, wait] : [wait];
}

function leaveService(node: Node): Decision[] {
    const stop: Decision = { kind: "stop-proxy", node: node.id };
    return [drain(node) ?? [], stop].flat();
}
