import { expect, test } from "vitest";
import { next } from "../../planner/next";
import { viewOf } from "../../planner/view";
import { desiredOf } from "../../reconciler/run/job";
import { BLANK_ARGUMENTS } from "../../spec/spec";

const desired = desiredOf(
    { ...BLANK_ARGUMENTS, nodes: [{ id: "p" }, { id: "q" }], owner: "" },
    {},
    { intent: "proxies" },
);
const serving = {
    inspection: "seen",
    running: true,
    health: "ready",
    listed: true,
    inService: true,
    proxy: { changes: [] },
};
const STALE = { proxy: { changes: ["its new settings"] } };
const UNLISTED = { listed: false, inService: false };

function decide(p: object, q: object, history = {}) {
    const nodes = Object.entries({ p, q }).map(([id, state]) => ({ id, name: id, ...serving, ...state }));
    return next(viewOf({ nodes } as never, desired, { nodes: { p: history } }));
}

test.for([
    ["is stale", STALE],
    ["has failed a probe", { health: "silent" }],
    ["is stopped", { health: "silent", running: false }],
] as const)("a proxy that was started takes clients before one that %s is touched", ([, q]) => {
    const started = { done: ["start-proxy"] };
    expect(decide(UNLISTED, q, started)).toEqual({ kind: "list", node: "p" });
    // Even if another change has come for it meanwhile.
    expect(decide({ inService: false, ...STALE }, q, started)).toEqual({ kind: "wait", for: "endpoint", node: "p" });
    expect(decide({}, q, started)).toMatchObject({ kind: "start-proxy", node: "q" });
});

test("a proxy that hangs or exits is started three times, and no other is touched", () => {
    const step = { kind: "start-proxy", node: "p", because: "" };
    const failure = { during: "service", reason: "it hangs" };
    const after = (count: number, p: object, past = {}) =>
        decide({ health: "silent", ...p }, STALE, { starts: { step, count }, ...past });
    expect(after(1, {})).toEqual({ kind: "wait", for: "proxy-start", node: "p" });
    expect(after(1, { running: false })).toBe(step);
    expect(after(2, {}, { failure })).toBe(step);
    expect(after(3, {}, { failure })).toEqual({ kind: "blocked", code: "proxy-failed", node: "p" });
    expect(after(1, { running: false, problem: { lasting: true } }, { failure })).toMatchObject({
        code: "proxy-failed",
    });
});
