import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { messageOf } from "../../../base/errors";
import { LIMITS } from "../../../base/limits";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { checkEc2Args } from "../../../components/platforms/ec2/check-args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { Run } from "../../../dynamic-providers/host/run";
import { localNode } from "../../../dynamic-providers/platforms/local-node";
import { checkRole, checkUser } from "../../../spec/parts/access";
import { parseTimeouts } from "../../../spec/parts/timeouts";
import { scratchFolder } from "../../support/system/scratch";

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
    ["ageDays", "`certificates.lifetime`", (days) => cluster({ certificates: { lifetime: `${days}d` } })],
    [
        "permissions",
        "`permissions`",
        (length) =>
            checkRole({ name: "a", permissions: many(length, (index) => ({ key: `k${index}`, access: "read" })) }),
    ],
    ["roles", "`roles`", (length) => checkUser({ name: "a", roles: many(length, (index) => `r${index}`) })],
    ["userNameCharacters", "`name`", (length) => checkUser({ name: "a".repeat(length), roles: [] })],
    ["passwordBytes", "`password`", (length) => checkUser({ name: "a", roles: [], password: "p".repeat(length) })],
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

/** The first cell of each limit's row in the manual. */
const ROWS: Record<keyof typeof LIMITS, string> = {
    nodes: "`size` of a Cluster or a Proxy",
    timeoutHours: "Each of `timeouts`",
    ageDays: "`certificates.lifetime` and `pruneAfter`",
    pathBytes: "A path, such as `dataDir`",
    fileNameBytes: "One name in a path",
    lineCharacters: "A name, an address, or the value of a setting",
    documentCharacters: "A key, a bundle of certificates, or an annotation",
    items: "Any other list or map",
    depth: "Lists and objects inside each other",
    permissions: "`permissions` of a Role",
    roles: "`roles` of a User",
    userNameCharacters: "The name of a User or a Role",
    passwordBytes: "A password",
    serverNames: "`certificates.serverNames`",
    serverNameCharacters: "All `serverNames` together",
    keptSnapshots: "`backup.keep`",
    retentionRules: "`backup.retain`",
    recipients: "`backup.encryptTo` and `backup.kitTo`",
    quotaGiB: "`quota-backend-bytes`",
};

test("the manual's table has each limit, with the code's number", () => {
    const page = readFileSync(join(import.meta.dirname, "../../../docs/reference.md"), "utf8");
    const section = page.split(/^#+ /m).find((part) => part.startsWith("Limits\n")) ?? "";
    const rows = [...section.matchAll(/^\| (.+?) \| ([\d,]+)/gm)];
    const listed = new Map(rows.map(([, what, most]) => [what, Number(most.replaceAll(",", ""))]));
    expect(Object.fromEntries(Object.entries(ROWS).map(([name, what]) => [name, listed.get(what)]))).toEqual(LIMITS);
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

test("a local node whose stored `dataDir` is over the limit can be deleted", async (context) => {
    const run = new Run({ log: () => {} });
    const scratch = scratchFolder(context);
    const { state } = await localNode.create({ name: "a", host: "127.0.0.1", dataDir: scratch }, run);
    const dataDir = join(scratch, pathOf(5000));
    const folder = join(dataDir, "a");
    await localNode.delete!("a", { ...state, dataDir, folder, mount: undefined }, run);
    expect(existsSync(state.reservation)).toBe(false);
});
