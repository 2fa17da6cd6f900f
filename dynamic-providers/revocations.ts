// A deleted credential keeps its open connections until each member has restarted. All deletes of a run should share
// one restart, and Pulumi has no hook that comes after them. So every credential depends on this resource, and it is
// replaced when one leaves the program: Pulumi then deletes the old one last.
import { randomUUID } from "node:crypto";
import { DEFAULT_VERSION } from "../etcd/versions";
import { revocationsOf } from "../planner/revocations";
import type { Revocation } from "../planner/types";
import { reconcile } from "../reconciler/reconcile";
import { parseTimeouts } from "../reconciler/timeouts";
import { isCertificateLabel } from "./declared";
import type { Hooks, Host } from "./hooks";
import { accessBy, type ClusterRoute } from "./route";
import { memoryOf } from "./run-memory";
import { changed, known } from "./unknown";

export interface RevocationsState {
    token: string;
    /** From `Declared`. */
    credentials: string[];
}

export const revocations: Hooks<RevocationsState, RevocationsState> = {
    diff(_id, olds, news, host) {
        const memory = memoryOf(olds);
        const gone = olds.credentials.filter((label) => !(known(news.credentials) ?? [label]).includes(label));
        const inUse = gone.filter((label) => isCertificateLabel(label) || memory.isAuthOn !== false);
        if (inUse.length > 0) {
            host.log(
                "warning",
                `Leaving the program: ${inUse.join(", ")}. What is deleted is revoked, and its clients are cut off. ` +
                    "To close their connections, the members then restart one by one.",
            );
        }
        memory.revocations = gone.length > 0 ? "replaced" : "kept";
        return {
            changes: changed(olds, news, ["token", "credentials"]).length > 0,
            replaces: gone.length > 0 ? ["credentials"] : [],
        };
    },

    create(inputs) {
        memoryOf(inputs).revocations ??= "made";
        return { id: randomUUID(), state: inputs };
    },

    update: (_id, _olds, news) => news,

    async delete(_id, state, host) {
        const { route } = memoryOf(state);
        if (route) await inTurn(route, () => tellMembers(route, "cut-off", host));
    },
};

/** For a delete. It returns once the members refuse the credential, and its connections are closed or are sure to be. */
export function revoke(route: ClusterRoute, entries: Revocation[], host: Host): Promise<void> {
    const memory = memoryOf(route.identity);
    memory.learnRevocations(entries);
    return inTurn(route, async () => {
        if (entries.every(({ id }) => memory.spread.has(id))) return;
        await tellMembers(
            route,
            memory.revocations === "replaced" || entries.every(({ unused }) => unused) ? "revoke" : "cut-off",
            host,
        );
    });
}

function inTurn(route: ClusterRoute, work: () => Promise<void>): Promise<void> {
    const memory = memoryOf(route.identity);
    const turn = memory.revoking.then(work);
    memory.revoking = turn.catch(() => undefined);
    return turn;
}

async function tellMembers(route: ClusterRoute, intent: "revoke" | "cut-off", host: Host): Promise<void> {
    const memory = memoryOf(route.identity);
    const access = accessBy(route);
    // These intents start each member on its own ticket, and read no version or settings. `revoked` is the run's own
    // list, so a delete that arrives meanwhile shares the restart.
    const goal = {
        intent,
        nodes: access.nodes,
        revoked: memory.revoked,
        version: DEFAULT_VERSION,
        settings: {},
        owner: "",
    };
    const say = (kind: "status" | "warning") => (line: string) => {
        host.log(kind, line);
    };
    const manner = {
        timeouts: parseTimeouts(route.timeouts),
        report: say("status"),
        warn: say("warning"),
        signal: host.signal,
    };
    const { observed } = await reconcile(access, goal, manner);
    const taken = revocationsOf(observed.nodes);
    memory.learnRevocations(taken);
    if (intent === "cut-off") {
        for (const roll of memory.proxyRolls.values()) await roll();
        const adopted = observed.nodes
            .filter((node) => node.adopted && node.health === "ready")
            .map(({ name }) => name);
        if (adopted.length > 0 && taken.length > 0)
            say("warning")(
                `The adopted members ${adopted.join(", ")} accept deleted certificates, and keep open connections, until they are retired.`,
            );
    }
    // What was only spread may still be owed its restart, unless that is sure to come.
    const isSettled = intent === "cut-off" || memory.revocations === "replaced";
    for (const { id, unused } of taken) if (isSettled || unused) memory.spread.add(id);
}
