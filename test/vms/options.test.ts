// Ports, listen addresses, unit options and zones, on clusters that are in use.
import { get } from "node:https";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { pathsOf } from "../../drivers/ssh/paths";
import type { Machine } from "../../tools/vms/machines";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import { HostStack } from "../support/platforms/host-stack";
import { UP, type Outputs } from "../support/stack";
import { upWithProxy, withProxy } from "../support/stories/proxy-story";
import { isServed } from "../support/checks/refusal";

const EXPORTS = `for (const name of ["metricsUrls", "survives", "locations"]) module.exports[name] = cluster[name];`;
const APP = `{ const { cert, key } = new etcd.ClientCertificate("app", { cluster, commonName: "app" });
    module.exports.app = { clientCert: cert, clientKey: key }; }`;

type More = { metricsUrls: string[]; survives: string; locations: object; app?: object };

const scrape = (url: string, { caCert: ca, clientCert: cert, clientKey: key }: Outputs) =>
    new Promise<string>((resolve, reject) =>
        get(url, { ca, cert, key, agent: false }, (response) => resolve(text(response))).on("error", reject),
    );

/** As the kernel has them, for the process that the member's name leads to. */
const prioritiesOf = (machine: Machine, member: string) =>
    machine.run(
        `pid=$(systemctl show -p MainPID --value ${member}); echo $(ionice -p $pid), nice $(cut -d' ' -f19 /proc/$pid/stat)`,
    );

test("ports, addresses and unit options change one member at a time, and a change that fails is undone", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b c");
    const machines = Object.values(stack.machines);
    stack.own = { a: { zone: "east" }, b: { zone: "west" }, c: { zone: "east" } };
    const declare = (shared: object, more = "") => {
        stack.platform = stack.hosts("a b c", shared);
        return stack.declare("", { after: EXPORTS + withProxy(`platform: ${stack.hosts("a")}`) + more });
    };
    const up = async (shared: object, more = "") => {
        await upWithProxy(declare(shared, more));
        return (await stack.outputs()) as Outputs & More;
    };
    const first = await up({}, APP);
    const [{ name, peerUrl }] = first.members;
    const [a] = machines;
    expect(stack.transcript).toContain("The loss of the zone east would cost the quorum");
    expect(first).toMatchObject({
        survives: "the loss of any one host",
        locations: { [name]: { host: "a", zone: "east" } },
    });
    expect(await a.run(`systemctl show -p Id -p OOMScoreAdjust ${name} | sort`)).toBe(
        `Id=${pathsOf(peerUrl, "/").unit}\nOOMScoreAdjust=-999\n`,
    );
    expect(await a.run(`journalctl -t ${name}`)).toContain("ready to serve client requests");
    expect(await prioritiesOf(a, name)).toContain("best-effort: prio 0,");

    const witness = stack.witness(first);
    const lives = () =>
        Promise.all(
            machines.map((each, slot) => each.run(`systemctl show -p InvocationID ${first.members[slot].name}`)),
        );
    const before = await lives();
    expect(await declare({ listen: { client: "127.0.0.1" } }, APP).fails(...UP)).toContain(
        "`listen.client` is 127.0.0.1, but clients dial its `peerAddress`",
    );
    expect(await lives()).toEqual(before);

    stack.own.c = { zone: "north" };
    const shared = {
        ports: { client: 12379, metrics: 12381, http: 12382 },
        listen: { client: "peerAddress", peer: "0.0.0.0", metrics: "peerAddress" },
        unit: { oomScoreAdjust: 100, ioSchedulingPriority: 3, nice: 19 },
    };
    const preview = await declare(shared).ok("preview");
    for (const line of [`restart ${name}`, "the client port changes", "`ports.http` changes", "any one zone"])
        expect(preview).toContain(line);
    const changed = await up(shared);
    expect(changed.members.map(({ id }) => id)).toEqual(first.members.map(({ id }) => id));
    expect(changed.survives).toBe("the loss of any one zone");
    const listening = await a.run(
        "ss -Hltn '( sport = :2380 or sport = :2379 or sport = :12379 or sport = :12381 or sport = :12382 )'",
    );
    expect(listening.match(/\S+:\d+/g)!.sort()).toEqual([
        "*:2380",
        ...[a.address, "127.0.0.1"].flatMap((address) => [12379, 12381, 12382].map((port) => `${address}:${port}`)),
    ]);
    expect(changed.metricsUrls[0]).toBe(`https://${a.address}:12382/metrics`);
    expect(await scrape(changed.metricsUrls[0], changed)).toContain("etcd_server_has_leader 1");
    const revoked = isServed(changed.clientUrls[0], { ...changed, ...first.app }, (etcd) => etcd.get("key").exec());
    expect(await revoked).toBe(false);
    expect(await a.run(`cat /proc/$(systemctl show -p MainPID --value ${name})/oom_score_adj`)).toBe("100\n");

    const squat = "systemd-socket-activate --accept -l 22379 /bin/true";
    await a.run(`systemd-run -q -u stranger ${squat}`);
    const taken = { ...shared, ports: { ...shared.ports, client: 22379 }, unit: { ioSchedulingPriority: 7 } };
    expect(await declare(taken).fails(...UP)).toContain("its client port 22379 is in use");
    await a.run("systemctl stop stranger");
    // That check leaves out the node's own user.
    for (const [slot, each] of machines.entries())
        await each.run(
            `systemd-run -q -u own --uid=$(systemctl show -p User --value ${first.members[slot].name}) ${squat}`,
        );
    expect(await declare(taken).fails(...UP)).toMatch(/\[rolled-back\][^]*address already in use/);
    for (const [slot, each] of machines.entries())
        expect(await prioritiesOf(each, first.members[slot].name)).toBe("best-effort: prio 3, nice 19\n");
    await witness.verify(changed.clientUrls);

    for (const each of machines) await each.run("systemctl stop own");
    await stack.destroy();
    expect(await a.run("find /etc/systemd/system -name 'main-*' -o -name 'front-*'")).toBe("");
});

test("an instance has its subnet's zone, and takes an HTTP port and unit options in place", async (context) => {
    const stack = await Ec2Stack.create(context);
    const up = async () => (await stack.onEc2().declare("size: 1", { after: EXPORTS }).up()) as Outputs & More;
    const first = await up();
    const [member] = first.members;
    expect(first.locations).toEqual({ [member.name]: { host: stack.instanceOf(member), zone: "eu-west-1a" } });

    stack.options = { ports: { http: 2382 }, unit: { nice: 19 } };
    const changed = await up();
    expect(changed.members).toEqual(first.members);
    expect(await scrape(changed.metricsUrls[0], changed)).toContain("etcd_server_has_leader 1");
    expect(stack.cloud.all("SecurityGroupIngressRule").filter(({ fromPort }) => fromPort === 2382)).toMatchObject([
        { cidrIpv4: "10.20.0.1/32" },
    ]);
    const [machine] = stack.cloud.machines.values();
    expect(await prioritiesOf(machine, member.name)).toBe("best-effort: prio 0, nice 19\n");
});
