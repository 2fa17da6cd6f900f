import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { messageOf } from "../../../base/errors";
import { LIMITS } from "../../../base/limits";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { checkEc2Args } from "../../../components/platforms/ec2/check-args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { parseTimeouts } from "../../../spec/parts/timeouts";

const cluster = (args: object) => checkClusterArgs(args);
const onHosts = (args: object) => hosts({ hosts: [{ name: "a", address: "a.test" }], ...args });
const ec2 = (args: object) => checkEc2Args({ subnetIds: ["subnet-a"], ...args });
const many = <Item>(length: number, item: (index: number) => Item) => Array.from({ length }, (_, index) => item(index));
const pathOf = (bytes: number) => "/abcdefghi".repeat(bytes).slice(0, bytes);

function refusalOf(check: () => unknown) {
    try {
        check();
        return "(it was accepted)";
    } catch (error) {
        return messageOf(error);
    }
}

describe.for<[keyof typeof LIMITS, string, (amount: number) => unknown]>([
    ["nodes", "`size`", (size) => cluster({ size })],
    ["timeoutHours", "`timeouts.change`", (hours) => cluster({ timeouts: { change: `${hours}h` } })],
    ["pathBytes", "`backup.directory`", (bytes) => cluster({ backup: { directory: pathOf(bytes) } })],
    ["pathBytes", "`dataDir`", (bytes) => onHosts({ dataDir: pathOf(bytes) })],
    ["fileNameBytes", "`dataDir`", (bytes) => onHosts({ dataDir: `/${"a".repeat(bytes)}` })],
    ["lineCharacters", "`user`", (length) => onHosts({ user: "u".repeat(length) })],
    ["lineCharacters", '"host-whitelist"', (length) => cluster({ settings: { "host-whitelist": "h".repeat(length) } })],
    ["documentCharacters", "`privateKey`", (length) => onHosts({ privateKey: "k".repeat(length) })],
    ["items", "`securityGroupIds`", (length) => ec2({ securityGroupIds: many(length, () => "sg-a") })],
    ["items", "`tags`", (length) => ec2({ tags: Object.fromEntries(many(length, (index) => [index, "a"])) })],
    ["items", "`replace`", (length) => cluster({ replace: many(length, () => "main-0-x7kq") })],
    [
        "serverNames",
        "`certificates.serverNames`",
        (length) => cluster({ certificates: { serverNames: many(length, (index) => `a${index}`) } }),
    ],
    ["keptSnapshots", "`backup.keep`", (keep) => cluster({ backup: { directory: "b", keep } })],
])("the limit on %s, in %s", ([name, argument, check]) => {
    test("can be reached", () => {
        expect(() => check(LIMITS[name])).not.toThrow();
    });

    test.for([LIMITS[name] + 1, LIMITS[name] * 10])("refuses %i in a few words that name both", (amount) => {
        const refusal = refusalOf(() => check(amount));
        expect(refusal).toContain(argument);
        expect(refusal).toContain(String(LIMITS[name]));
        expect(refusal.length).toBeLessThan(500);
    });
});

const HUGE = "x".repeat(10_000_000);

test.for<[string, object]>([
    ["an argument", { [HUGE]: 1 }],
    ["a setting", { settings: { [HUGE]: 1 } }],
    ["a setting that the package owns", { settings: { [`discovery${HUGE}`]: 1 } }],
    ["a timeout", { timeouts: { [HUGE]: "1m" } }],
    ["a feature gate", { settings: { "feature-gates": HUGE.slice(0, 5000) } }],
    ["a retention", { settings: { "auto-compaction-retention": HUGE.slice(0, 5000) } }],
])("a huge name of %s is clipped", ([, args]) => {
    expect(() => cluster(args)).toThrow();
    expect(refusalOf(() => cluster(args)).length).toBeLessThan(700);
});

test("a resource, a Map, or an object that contains itself is refused by the argument's name", async () => {
    await pulumi.runtime.setMocks({ newResource: ({ name }) => ({ id: name, state: {} }), call: () => ({}) });
    const parent = new pulumi.ComponentResource("test:index:Parent", "parent");
    const child = new pulumi.ComponentResource("test:index:Child", "child", {}, { parent });
    const circle: Record<string, unknown> = {};
    circle.again = [circle];
    const deep = many(100_000, () => 0).reduce<unknown>((inner) => [inner], 0);

    expect(() => cluster({ backup: { s3: { bucket: child } } })).toThrow(
        "`backup.s3.bucket` is a resource. Pass one of its outputs",
    );
    expect(() => cluster({ settings: circle })).toThrow("`settings.again[0]` contains itself");
    expect(() => onHosts({ bastion: circle })).toThrow("`bastion.again[0]` contains itself");
    expect(() => cluster({ settings: new Map([["max-txn-ops", 7]]) })).toThrow("`settings` is a Map");
    expect(() => cluster({ replace: deep })).toThrow(`more than ${LIMITS.depth} deep`);
});

test("a stored timeout that is over the limit counts as the limit, so that its stack can be destroyed", () => {
    expect(parseTimeouts({ change: "1000000000h" }).change).toBe(LIMITS.timeoutHours * 3600_000);
});
