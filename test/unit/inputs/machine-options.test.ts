// The ports, addresses, disks, unit options and zones of machines, as far as a preview can tell.
import * as pulumi from "@pulumi/pulumi";
import { beforeAll, expect, test } from "vitest";
import { checkEc2Args } from "../../../components/platforms/ec2/check-args";
import type { HostArgs, HostsArgs } from "../../../components/platforms/hosts/args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { pickHosts } from "../../../components/platforms/hosts/zones";
import { checkHttpPortVersion } from "../../../components/platforms/machines/check-args";
import { listenersOf, requireListenable } from "../../../drivers/ssh/listeners";
import { revisionOf } from "../../../drivers/ssh/revision";
import { DEFAULT_PORTS } from "../../../etcd/config/ports";
import { Cluster, type NodeSpec } from "../../../index";
import { mockResource } from "../../../testing";

beforeAll(() => pulumi.runtime.setMocks({ newResource: mockResource, call: () => ({}) }));

const host = { name: "a", address: "10.0.0.1" };
const valueOf = <Value>(input: pulumi.Input<Value>) => new Promise((resolve) => pulumi.output(input).apply(resolve));

test.for<[object, string]>([
    [{ walDir: "wal" }, '`walDir` is "wal". Pass an absolute path'],
    [{ walDir: "/srv\nExecStart=/bin/true" }, "`walDir`"],
    [{ walDir: "/var/lib/" }, "`walDir` is the same as `dataDir`. Pass a folder on another disk"],
    [{ ports: { http: 80 } }, "`ports.http` is 80. Pass a port from 1024"],
    [{ ports: { http: 2379 } }, "Pass ports that are all different"],
    [{ listen: { client: "10.0.0.1:2379" } }, "Pass an IP address with no port"],
    [{ listen: { peer: "fe80::1%eth0" } }, "`listen.peer`"],
    [{ listen: { clients: "0.0.0.0" } }, "Did you mean"],
    [{ hosts: [{ ...host, listen: { metrics: "a.test" } }] }, "`hosts[0].listen.metrics`"],
    [{ hosts: [{ name: "a", address: "a.test" }], listen: { peer: "peerAddress" } }, "a `listen` of its own"],
    [{ unit: { oomScoreAdjust: -1001 } }, "`unit.oomScoreAdjust` is -1001"],
    [{ unit: { ioSchedulingClass: "realtime\nUser=root" } }, '"best-effort"'],
    [{ unit: { ioSchedulingPriority: 8 } }, "`unit.ioSchedulingPriority` is 8"],
    [{ unit: { nice: "5" } }, "`unit.nice`"],
    [{ hosts: [{ ...host, zone: Promise.resolve("a") }] }, "`hosts[0].zone` decides which resources exist"],
    [{ hosts: [host, { name: "b", address: "10.0.0.2", zone: "east" }] }, '`hosts` has no `zone` for "a". Pass one'],
])("hosts() refuses %j", ([args, error]) => {
    expect(() => hosts({ hosts: [host], ...args })).toThrow(error);
});

test.for<[object, string]>([
    [{ ports: { http: 2381 } }, "`ports.http` is 2381, which etcd uses already. Pass another"],
    [{ ports: { http: Promise.resolve(2382) } }, "`ports.http` decides which resources exist"],
    [{ unit: { nice: 20 } }, "`unit.nice` is 20"],
])("ec2() refuses %j", ([args, error]) => {
    expect(() => checkEc2Args({ subnetIds: ["subnet-a"], ...args })).toThrow(error);
});

test("an HTTP port needs an etcd that still refuses revoked certificates", () => {
    for (const version of ["3.5.32", "3.6.13", "3.7.0"]) checkHttpPortVersion(version);
    expect(() => checkHttpPortVersion("3.5.31")).toThrow("Set `version` to 3.5.32 or later");
    expect(() => checkHttpPortVersion("3.6.12")).toThrow("Set `version` to 3.6.13 or later");
});

test("a host's own address wins, and loopback is always listened on", async () => {
    const own: HostArgs = { name: "a", address: "fd00:0::1", listen: { metrics: "::" } };
    const args: HostsArgs = { hosts: [own], listen: { client: "peerAddress", metrics: "10.0.0.9" } };
    const cluster = new Cluster("listening", { platform: hosts({ ...args, ports: { http: 2382 } }) });
    const { options, peerUrl } = (await valueOf(cluster.nodes[0].spec)) as NodeSpec;
    expect(listenersOf(options as never, peerUrl)).toEqual({
        client: "[fd00::1]:2379,127.0.0.1:2379",
        http: "[fd00::1]:2382,127.0.0.1:2382",
        peer: "0.0.0.0:2380",
        metrics: "0.0.0.0:2381",
    });
    expect(await valueOf(cluster.metricsUrls)).toEqual(["https://[fd00::1]:2382/metrics"]);
});

test("an address is refused if the machine lacks it, or if nobody would dial it", () => {
    const machine = (advertised: string) => `address=10.0.0.1\naddress=10.1.0.1\nadvertised=${advertised}\n`;
    const check = (listen: object, advertised = "10.0.0.1") => requireListenable(listen, machine(advertised));
    expect(() => check({ metrics: "10.2.0.1" })).toThrow("does not have. Pass one of 10.0.0.1, 10.1.0.1");
    expect(() => check({ peer: "10.1.0.1" })).toThrow("peers dial its `peerAddress`, 10.0.0.1");
    check({ client: "10.0.0.1", peer: "0.0.0.0", metrics: "10.1.0.1" });
    // Behind NAT.
    check({ peer: "10.1.0.1" }, "203.0.113.1");
});

test("with no new option, a node has the revision that every release has stored", () => {
    const node = { clientNames: ["localhost"] } as NodeSpec;
    const options = { ports: DEFAULT_PORTS, metricsHost: "127.0.0.1" };
    for (const same of [{}, { unit: {} }, { unit: { nice: undefined } }])
        expect(revisionOf(node, { ...options, ...same })).toBe('[["localhost"],2381]');
    expect(revisionOf(node, { ...options, unit: { nice: 0 } })).not.toBe(revisionOf(node, options));
});

test("a smaller size keeps the spread, and a host that leaves is replaced from its zone", () => {
    // The zone is the last letter of the name.
    const pick = (names: string, size: number, hasZones = true) =>
        pickHosts(
            names.split(" ").map((name) => ({ name, zone: hasZones ? name.at(-1) : undefined })),
            size,
        )
            .map(({ name }) => name)
            .join(" ");
    expect(pick("1a 2a 3b 4b 5c", 3)).toBe("1a 3b 5c");
    expect(pick("1a 2a 3b 4b 5c", 3, false)).toBe("1a 2a 3b");
    expect(pick("1a 2b 3c 4d 5a", 3)).toBe("1a 2b 3c");
    expect(pick("2b 3c 4d 5a", 3)).toBe("2b 3c 5a");
});

test("the outputs name each member's host and zone", async () => {
    const list = [..."aabbc"].map((zone, index) => ({ name: `h${index}`, address: `10.0.0.${index + 1}`, zone }));
    const cluster = new Cluster("zoned", { size: 3, platform: hosts({ hosts: list }) });
    expect(Object.values((await valueOf(cluster.locations)) as object)).toEqual([
        { host: "h0", zone: "a" },
        { host: "h2", zone: "b" },
        { host: "h4", zone: "c" },
    ]);
    expect(await valueOf(cluster.survives)).toBe("the loss of any one zone");
});
