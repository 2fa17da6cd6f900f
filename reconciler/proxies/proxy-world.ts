// Brings the proxies of one Proxy to what was asked for, one at a time.
import type { Credentials, NodeSpec } from "../../drivers/driver";
import { Connections } from "../../drivers/connections";
import { until } from "../../base/until";
import { messageOf } from "../../base/errors";
import { describeProxyStep, planProxies, type ObservedProxy, type ProxyStep } from "../../planner/rules/proxies";
import { Fleet } from "../run/fleet";
import type { Timeouts } from "../../spec/timeouts";
import { ProxyInstance, type OnVoter, type ProxyGoal } from "./instance";

/** A proxy can hang as it starts, or back off for minutes from a member that was briefly away. A new process does neither. */
const STARTS = 3;
const POLL_MS = 100;
/** More steps than this for one proxy are being undone by something else. */
const STEPS_PER_PROXY = 6;

export interface ProxyAccess {
    /** Those that were wanted before this run. */
    earlier: NodeSpec[];
    credentials?: Credentials;
    connections?: Connections;
    onVoter: OnVoter;
}

export interface RollOptions {
    timeouts: Timeouts;
    report: (line: string) => void;
    signal?: AbortSignal;
}

/** Changes nothing. */
export function planRoll(goal: ProxyGoal, access: ProxyAccess): Promise<ProxyStep[]> {
    return withInstances(goal, access, plan);
}

export function rollProxies(goal: ProxyGoal, access: ProxyAccess, options: RollOptions): Promise<void> {
    return withInstances(goal, access, async (instances) => {
        for (let taken = 0; ; taken++) {
            options.signal?.throwIfAborted();
            const [step] = await plan(instances);
            const instance = step && instances.get(step.proxy.id);
            if (!instance) return;
            const { name, obstacle } = step.proxy;
            if (obstacle) throw new Error(`Cannot go on with the proxy ${name}: ${obstacle}, and run \`pulumi up\`.`);
            options.report(describeProxyStep(step));
            try {
                if (taken > STEPS_PER_PROXY * instances.size) throw new Error("something keeps undoing it");
                await take(step, instance, options);
            } catch (error) {
                const log = (await instance.readLog()).map((line) => `\n  | ${line}`).join("");
                throw new Error(
                    `Could not ${describeProxyStep(step)}: ${messageOf(error)}.${log && `\nThe last lines of its log:${log}`}\n` +
                        "No other proxy was stopped after it. Fix the cause and run `pulumi up`.",
                );
            }
        }
    });
}

async function take({ kind }: ProxyStep, instance: ProxyInstance, options: RollOptions): Promise<void> {
    if (kind === "amend") return instance.amendEndpoints();
    if (kind === "start" || kind === "restart") {
        await restartUntilReady(instance, options);
        return putInService(instance, true, options);
    }
    if (kind === "list") return putInService(instance, true, options);
    if (instance.state?.listed) await putInService(instance, false, options);
    await instance.stop();
}

async function restartUntilReady(instance: ProxyInstance, { timeouts, signal }: RollOptions): Promise<void> {
    let seen: ObservedProxy | undefined;
    const isReady = (): boolean => seen?.running === true && !seen.fault;
    const hasSettled = async (): Promise<boolean> => {
        signal?.throwIfAborted();
        seen = await instance.observe();
        return isReady() || (!seen.running && !seen.obstacle);
    };
    for (let starts = 1; ; starts++) {
        await instance.restart();
        await until(hasSettled, timeouts.start / STARTS, POLL_MS);
        if (isReady()) return;
        const why = seen?.obstacle ?? seen?.fault ?? "it exited";
        if (instance.state?.problem?.lasting) throw new Error(why);
        if (starts === STARTS) throw new Error(`it was started ${STARTS} times within \`timeouts.start\`, and ${why}`);
    }
}

async function putInService(instance: ProxyInstance, isIn: boolean, { timeouts }: RollOptions): Promise<void> {
    const driver = await instance.link.driver();
    if (instance.state?.listed === !isIn) await driver.list?.(isIn);
    const hasFollowed = async (): Promise<boolean> => ((await driver.inspect()).inService ?? isIn) === isIn;
    if (!(await until(hasFollowed, timeouts.join, POLL_MS)))
        throw new Error("the endpoint has not followed within `timeouts.join`");
}

async function plan(instances: Map<string, ProxyInstance>): Promise<ProxyStep[]> {
    return planProxies(await Promise.all([...instances.values()].map((instance) => instance.observe())));
}

async function withInstances<Result>(
    goal: ProxyGoal,
    { earlier, credentials, connections = new Connections(), onVoter }: ProxyAccess,
    use: (instances: Map<string, ProxyInstance>) => Promise<Result>,
): Promise<Result> {
    const fleet = new Fleet(goal.identity, (node) => connections.loadDriver(node, credentials));
    fleet.add([...goal.nodes, ...earlier]);
    const instances = new Map(fleet.links.map((link) => [link.spec.id, new ProxyInstance(link, goal, onVoter)]));
    return use(instances).finally(() => fleet.close());
}
