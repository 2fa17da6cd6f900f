// Tends the proxies of one Proxy, with the same loop and the same planner as the members.
import { setTimeout as sleep } from "node:timers/promises";
import type { Desired } from "../../planner/desired";
import { viewOf, type View } from "../../planner/view";
import type { NodeSpec } from "../../spec/node-spec";
import { BLANK_ARGUMENTS } from "../../spec/spec";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { speaker, type Context } from "../context";
import type { Outcome } from "../outcome";
import { ProxyProgress } from "../report/progress";
import { Fleet } from "../run/fleet";
import { desiredOf } from "../run/job";
import { runLoop } from "../run/loop";
import type { World } from "../run/world";
import { ProxyInstance, type OnVoter } from "./instance";
import type { ProxySpec } from "./changes";

const POLL_MS = 100;

export interface ProxyContext extends Context {
    /** The proxies that were wanted before this run. */
    earlier: NodeSpec[];
    onVoter: OnVoter;
}

/** One observation. Changes nothing. */
export function surveyProxies(spec: ProxySpec, context: ProxyContext): Promise<View> {
    return withProxies(spec, context, async (world, desired) => viewOf(await world.observe(), desired));
}

export function reconcileProxies(spec: ProxySpec, context: ProxyContext): Promise<Outcome> {
    return withProxies(spec, context, async (world, desired) => {
        const progress = new ProxyProgress(speaker(context, "status"));
        const outcome = await runLoop(world, desired, { timeouts: parseTimeouts(spec.timeouts), ...context, progress });
        if (outcome.code !== "gave-up" || !("node" in outcome.decision)) return outcome;
        return { ...outcome, logs: { [outcome.decision.node]: await world.readLog(outcome.decision.node) } };
    });
}

async function withProxies<Result>(
    spec: ProxySpec,
    { earlier, onVoter, ...context }: ProxyContext,
    use: (world: World, desired: Desired) => Promise<Result>,
): Promise<Result> {
    const fleet = new Fleet(spec.identity, context);
    fleet.add([...spec.nodes, ...earlier]);
    const proxies = fleet.links.map((link) => new ProxyInstance(link, spec, onVoter));
    const proxyOf = (id: string): ProxyInstance | undefined => proxies.find(({ link }) => link.spec.id === id);
    const world: World = {
        observe: async () => ({ nodes: await Promise.all(proxies.map((proxy) => proxy.observe())) }),
        // Proxies change no vote, so they need no lock.
        lock: () => Promise.resolve("held"),
        act: async (action) => ("node" in action ? proxyOf(action.node)?.act(action) : undefined),
        readLog: async (id) => (await proxyOf(id)?.readLog()) ?? [],
        pause: (milliseconds) => sleep(Math.max(milliseconds, POLL_MS)),
        now: () => performance.now(),
    };
    const desired = desiredOf({ ...BLANK_ARGUMENTS, nodes: spec.nodes, owner: "" }, {}, { intent: "proxies" });
    return use(world, desired).finally(() => fleet.close());
}
