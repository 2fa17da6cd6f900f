import { expect, test } from "vitest";
import { locationsAtEnd } from "../../../dynamic-providers/cluster/report/locations";
import type { Observed } from "../../../planner/observed";
import { crowdingOf, locationsOf, spreadText, survivalOf } from "../../../reconciler/report/spread";
import type { NodeSpec } from "../../../spec/node-spec";
import { UNKNOWN } from "../../../spec/unknown";

/** Each word is a voter's host and zone. "?" is a voter of which neither is known. */
function voters(places: string) {
    const entries = places.split(" ").map((word, index) => {
        const [host, zone] = word === "?" ? [] : word.split("/");
        return [`m${index}`, { host, zone }];
    });
    return Object.fromEntries(entries);
}

test.for([
    ["h1/a h2/b h3/c", "the loss of any one zone", undefined],
    ["h1/a h2/a h3/b h4/b h5/c", "the loss of any one zone", undefined],
    ["h1 h2 h3", "the loss of any one host", undefined],
    ["h1/a h2/b h3", "the loss of any one host", undefined],
    ["h1/a h2/b ?", "the loss of any one member", undefined],
    ["h1/a h2/b", "no loss", undefined],
    ["h1/a h1/a", "no loss", undefined],
    [
        "h1/a h1/a ?",
        "the loss of any one member",
        "the host h1 would cost the quorum, since it has 2 of the 3 voters: m0, m1.",
    ],
    [
        "h1/a h2/b h3/b",
        "the loss of any one host",
        "the zone b would cost the quorum, since it has 2 of the 3 voters: m1, m2.",
    ],
    [
        "h1/a h2/a h3/b h4/c",
        "the loss of any one host",
        "the zone a would cost the quorum, since it has 2 of the 4 voters",
    ],
])("%s survives %s", ([places, survives, warning]) => {
    expect(survivalOf(voters(places!))).toBe(survives);
    expect(crowdingOf(voters(places!))).toEqual(warning ? [expect.stringContaining(warning)] : []);
});

test("the cure is the platform's own", () => {
    const cureOn = (driver: string) => crowdingOf(voters("h1/a h2/a h3/b"), driver)[0];
    expect(cureOn("kubernetes")).toContain('`zones: "required"`');
    expect(cureOn("ec2")).toContain("`subnetIds`");
    expect(crowdingOf(voters("h1/a h2/a h3/b h4/c"), "kubernetes")[0]).toContain("change `size`");
    expect(cureOn("./mine.js")).toContain("to other zones");
});

test("only places that are known for every voter are counted", () => {
    expect(spreadText(voters("h1/a h2/a h3"))).toBe(
        "With 3 voters on 3 hosts, the cluster survives the loss of any one host.",
    );
    expect(spreadText(voters("h1/a"))).toBe("With 1 voter on 1 host in 1 zone, the cluster survives no loss.");
    expect(spreadText(voters("h1/a h2/b ?"))).toBeUndefined();
});

test.for<[string, object | undefined, object | undefined, object]>([
    ["is down", undefined, undefined, { host: "h1", zone: "a" }],
    ["is on its host, whose zone this user may not read", undefined, { host: "h1" }, { host: "h1", zone: "a" }],
    ["has moved to a host whose zone is not known", undefined, { host: "h2" }, { host: "h2" }],
    ["is declared to be elsewhere", { zone: "b" }, undefined, { zone: "b" }],
])("the location of a member that %s", ([, declared, seen, expected]) => {
    const found = {
        nodes: [{ id: "0", name: "m0", location: declared }] as NodeSpec[],
        observed: { nodes: [{ id: "0", location: seen }] } as Observed,
    };
    expect(locationsOf([{ name: "m0" }], found, voters("h1/a"))).toStrictEqual({ m0: expected });
});

test("a preview counts the adopted members that will still vote", () => {
    const slots = ["a", "b", "c"].map((zone) => ({ label: zone, node: UNKNOWN as never, location: { zone } }));
    expect(survivalOf(locationsAtEnd(slots, []))).toBe("the loss of any one zone");
    expect(survivalOf(locationsAtEnd(slots, ["old1", "old2", "old3"]))).toBe("the loss of any one member");
});
