// A bug of ours, or a newer release's file, is reported as what it is, and stops nothing that it need not.
import { expect, test } from "vitest";
import { Connections } from "../../drivers/connections";
import { viewOf } from "../../planner/view";
import { Progress } from "../../reconciler/report/progress";
import { stateOf } from "../../reconciler/report/states";
import { survey, withVoter } from "../../reconciler/survey";
import { ModelWorld } from "../simulation/model-world";

const node = { id: "a", name: "a", peerUrl: "http://a:2", clientUrl: "http://a:1", driver: "own", options: {} };
const NEWER = JSON.stringify({ "pulumi-etcd-cluster": { format: 99 } });

test.for([
    [() => Promise.reject(new TypeError("x is not a function")), /^cannot be inspected \(a bug .*x is not a function/],
    [() => Promise.resolve({ ticket: NEWER }), /^cannot be inspected \(.*from a newer pulumi-etcd-cluster/],
    [() => Promise.reject(new Error("no route")), /^cannot be reached \(no route\)/],
] as const)("a node is called unreachable only if it is: %#", async ([inspect, state]) => {
    const connections = Object.assign(new Connections(), { loadDriver: async () => ({ inspect, close() {} }) });
    const { observed } = await survey(
        { identity: { token: "t", signingKey: "k" }, nodes: [node] },
        {},
        { connections },
    );
    expect(stateOf(observed.nodes[0])).toMatch(state);
});

test("a forecast that throws does not end the run whose steps it numbers", async () => {
    const world = new ModelWorld();
    world.want(["a"]);
    const view = viewOf(await world.observe(), world.desired);
    const lines: string[] = [];
    new Progress((line) => lines.push(line)).deciding({ kind: "found", node: "a" }, { ...view, asked: undefined! });
    expect(lines).toEqual(["step 1 of 1: start the cluster on a"]);
});

test("a call on a voter is not tried again once the run is cancelled", async () => {
    const inspect = () => Promise.reject(new Error("no route"));
    const connections = Object.assign(new Connections(), { loadDriver: async () => ({ inspect, close() {} }) });
    const target = { identity: { token: "t", signingKey: "k" }, nodes: [node] };
    const calling = withVoter(target, { connections, cancel: AbortSignal.abort() }, Infinity, expect.unreachable);
    await expect(calling).rejects.toThrow("no voter serves");
});
