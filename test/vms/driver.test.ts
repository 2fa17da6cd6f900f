// The SSH driver's own promises, on one machine and with no Pulumi.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { quote } from "../../base/quote";
import { Connections } from "../../drivers/connections";
import { Session } from "../../drivers/ssh/connection/session";
import { SshDriver } from "../../drivers/ssh/driver";
import { pathsOf } from "../../drivers/ssh/paths";
import { member } from "../../dynamic-providers/cluster/member";
import { Run } from "../../dynamic-providers/host/run";
import { sealedConfig } from "../../etcd/config/config";
import { DEFAULT_VERSION as version } from "../../etcd/releases/versions";
import type { NodeSpec } from "../../spec/node-spec";
import { HostStack } from "../support/platforms/host-stack";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";

const DISK = "/srv/it's a $(disk)";

async function prepared(context: Cleanup) {
    const stack = await HostStack.create(context);
    await stack.boot("a");
    const { a: machine } = stack.machines;
    await machine.run(`mkdir ${quote(DISK)} /srv/away; mount -t tmpfs -o size=400m,mode=755 tmpfs ${quote(DISK)}`);
    const login = { address: machine.address, port: 22, user: "ops", sudo: true, privateKey: stack.key.privateKey };
    const specOf = (name: string, address = machine.address): NodeSpec => ({
        id: address,
        name,
        peerUrl: `http://${address}:2380`,
        clientUrl: `http://${address}:2379`,
        driver: "ssh",
        options: { dataDir: DISK, metricsHost: "127.0.0.1", ports: { client: 2379, peer: 2380, metrics: 2381 } },
    });
    const node = specOf("a");
    const connections = new Connections();
    context.onTestFinished(() => connections.close());
    const driver = new SshDriver(node, login, connections);
    await driver.prepare(version);
    const paths = pathsOf(node.peerUrl, DISK);
    const inHome = (script: string) => machine.run(`cd ${quote(paths.home)}; ${script}`);
    return { stack, machine, login, connections, node, specOf, driver, paths, inHome };
}

test("tickets and claims are swapped atomically, and a claim needs neither room nor the node's lock", async (context) => {
    const { stack, machine, driver, paths, inHome } = await prepared(context);
    const revocations = Buffer.from([0x30, 0, 0xff, 0x27, 0x0a]);
    await driver.writeTicket({ config: "it's *", version, revocations, replaces: null });
    expect(await machine.run(`base64 ${paths.settings}/revoked.crl`)).toBe(`${revocations.toString("base64")}\n`);
    const write = (config: string, replaces: string | null = "it's *") =>
        driver.writeTicket({ config, version, tls: { "server.pem": config }, replaces });
    const writes = await Promise.allSettled([..."abcd"].map((config) => write(config)));
    expect(writes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    const winner = (await driver.inspect()).ticket!;
    await expect(write("late", null)).rejects.toThrow("another run has changed its configuration file");
    expect(await machine.run(`cat ${paths.settings}/server.pem`)).toBe(winner);
    await write(winner);
    await machine.run(`printf '\\377\\376' >${paths.config}`);
    await write("mended", (await driver.inspect()).ticket);

    await inHome(`cat /dev/zero >full 2>/dev/null || true
        systemd-run -q -u transfer flock /run/${paths.name}.lock sleep 600
        while flock -n /run/${paths.name}.lock true; do sleep 0.1; done`);
    const rivals = ["it's", "$(reboot)", "*", "a\nb"];
    const won = await Promise.all(rivals.map((text) => driver.swapClaim(undefined, text)));
    const winners = rivals.filter((_text, index) => won[index]);
    expect(winners).toEqual([(await driver.inspect()).claim]);
    const swaps = [
        [winners[0], "2"],
        [winners[0], "2"],
        [winners[0], undefined],
        ["2", undefined],
        [undefined, "3"],
    ];
    for (const [index, [from, to]] of swaps.entries()) expect(await driver.swapClaim(from, to)).toBe(index !== 2);
    await machine.run("systemctl stop transfer");
    await driver.erase();
    await expect(driver.swapClaim(undefined, "4")).rejects.toThrow("it has been erased");
    await stack.expectNothingLeft();
});

test("a data folder with no write-ahead log is named, set aside and pruned", async (context) => {
    const { driver, paths, inHome } = await prepared(context);
    await inHome("mkdir data");
    await driver.park();
    for (const call of ["park", "activate"] as const) {
        await inHome(`mkdir -p data/member/snap data.seed; echo ${call} consistent_index >data/member/snap/db`);
        expect(await driver.inspect()).toMatchObject({ hasData: false, remains: paths.database });
        await driver[call]();
    }
    expect(await inHome("cut -d' ' -f1 data.set-aside-*/member/snap/db || true")).toBe("park\nactivate\n");
    const [older, newer] = (await driver.inspect()).setAside!;
    expect(Math.abs(older.at - Date.now())).toBeLessThan(600_000);
    await driver.prune(older.name);
    expect(await inHome("ls")).toBe(`data\n${newer.name}\n`);
});

test("a delete leaves another cluster's node, and does not pass while the disk is not mounted", async (context) => {
    const { stack, machine, login, node, driver, inHome } = await prepared(context);
    const remove = async (token: string) => {
        const identity = { token, signingKey: "key" };
        const run = new Run({ log: () => {} });
        run.cluster(identity).erasable.add(node.id);
        await member.delete!("a", { node, version, identity, credentials: { [node.id]: login } }, run);
    };
    await driver.writeTicket({ config: JSON.stringify({ "pulumi-etcd-cluster": { token: "owner" } }), version });
    await inHome("mkdir data");
    await remove("stranger");
    await expect(driver.erase(null)).rejects.toThrow("another run has changed its configuration file");
    expect(await inHome("ls")).toBe("data\n");

    await machine.run(`mount --bind ${quote(DISK)} /srv/away; umount ${quote(DISK)}`);
    await expect(remove("owner")).rejects.toThrow(`its data is on ${DISK}, where nothing is mounted`);
    await machine.run(`mount --bind /srv/away ${quote(DISK)}`);
    await remove("owner");
    expect(await machine.run("ls /srv/away")).toBe("");
    await stack.expectNothingLeft();
});

test("a new node's peer port listens where it is advertised, and an earlier release's stays as it is", async (context) => {
    const { machine, login, node, specOf, driver, paths, connections } = await prepared(context);
    const listenerOf = async (each: SshDriver) => (await each.inspect(), each.layout.listen.peer);
    expect(await listenerOf(driver)).toBe(`${machine.address}:2380`);
    const config = sealedConfig({ ...node, layout: driver.layout, tls: false, version, settings: {} });
    await driver.writeTicket({ config: JSON.stringify({ ...config, "initial-cluster-state": "new" }), version });
    await driver.start();
    const listening = await until("etcd listens", () => machine.run("ss -Hltn sport = :2380"));
    expect(listening).toContain(`${machine.address}:2380`);

    // The release differs by this file alone.
    await machine.run(`rm ${paths.settings}/binds-peer-address`);
    await driver.prepare(version);
    expect(await listenerOf(driver)).toBe("0.0.0.0:2380");
    await driver.park();
    expect(await listenerOf(driver)).toBe("0.0.0.0:2380");
    await driver.writeTicket({ config: JSON.stringify(config), version });
    const successor = new SshDriver(specOf("successor"), login, connections);
    await successor.park();
    expect(successor.layout.listen.peer).toBe(`${machine.address}:2380`);

    const [behindNat, onIpv6] = ["192.0.2.1", `[${machine.ipv6}]`].map(
        (at) => new SshDriver(specOf("b", at), login, connections),
    );
    for (const each of [behindNat, onIpv6]) await each.prepare(version);
    expect([await listenerOf(behindNat), await listenerOf(onIpv6)]).toEqual(["0.0.0.0:2380", `[${machine.ipv6}]:2380`]);
});

test("each change to what was installed is named and undone, and only one that the process has taken up needs a restart", async (context) => {
    const { stack, machine, node, driver, paths } = await prepared(context);
    const { name, unit, unitFile, programs, settings, database } = paths;
    const program = `${programs}/etcd-${version}`;
    const described = { ...node, layout: driver.layout, tls: false, version, settings: {} };
    const config = JSON.stringify({
        ...sealedConfig(described),
        "initial-cluster-state": "new",
        "pulumi-etcd-cluster": { version },
    });
    const pid = async () => (await machine.run(`systemctl show -p MainPID --value ${unit}`)).trim();
    const untilHealthy = () =>
        until("it is healthy", () => machine.run("curl -fsS http://127.0.0.1:2381/health").catch(() => false));
    const restart = async () => {
        await driver.stop();
        await driver.writeTicket({ config, version, isNew: true, tls: { "server.pem": "key" } });
        await driver.start();
        await untilHealthy();
        expect(await driver.inspect()).toMatchObject({ drift: [], outdated: false, tls: { "server.pem": "key" } });
    };
    expect((await driver.inspect()).drift).toEqual([]);
    await restart();

    const again = `systemctl daemon-reload; systemctl restart ${unit}`;
    const changes: [script: string, drift: string | undefined, isOutdated?: true][] = [
        [`touch ${program} ${unitFile}; chmod 440 ${paths.config}; echo >${settings}/own.pem`, undefined],
        [`systemctl -q disable ${unit}`, "its unit is disabled"],
        [`rm ${unitFile}; systemctl daemon-reload`, "its unit is missing"],
        [`rm ${unitFile}; systemctl -q mask ${unit}`, "its unit is masked"],
        [`sed -i s/^Restart=.*/Restart=no/ ${unitFile}; ${again}`, "its unit was edited", true],
        [`rm ${programs}/etcd`, "does not link to etcd"],
        [`cp -p ${program} /opt/other; ln -sf /opt/other ${programs}/etcd; ${again}`, "does not link to etcd", true],
        [`rm ${program}; cp /bin/true ${program}`, `its program ${program} was changed`],
        [`systemctl stop ${unit}; echo >>${program}; ${again}`, `its program ${program} was changed`, true],
        [`rm -r ${programs}`, "does not link to etcd"],
        [`chmod 644 ${program}`, `the owner or mode of ${program} is wrong`],
        [`chmod 644 ${settings}/server.pem`, `the owner or mode of ${settings}/server.pem is wrong`],
        [`chgrp root ${settings} ${paths.config}`, `the owner or mode of ${settings} and 1 more is wrong`],
        [`chown root ${quote(database)}`, `the owner or mode of ${database} is wrong`],
        [`chmod 0 ${quote(`${paths.data}/member/wal`)}`, "member/wal is wrong"],
    ];
    for (const [script, drift, outdated = false] of changes) {
        await machine.run(script);
        await untilHealthy();
        const before = await pid();
        const named = drift ? [expect.stringContaining(drift)] : [];
        expect(await driver.inspect(), script).toMatchObject({ running: true, drift: named, outdated });
        await driver.repair(version);
        expect(await driver.inspect(), script).toMatchObject({ running: true, drift: [], outdated });
        expect(await pid(), script).toBe(before);
        if (outdated) await restart();
    }

    // It may have converted the data, so our release must not be put in its place.
    await machine.run(`ln -sfn etcd-3.99.0 ${programs}/etcd; systemctl -q disable ${unit}`);
    await driver.repair(version);
    expect(await machine.run(`readlink ${programs}/etcd`)).toBe("etcd-3.99.0\n");
    await restart();

    await machine.run(`kill -STOP ${await pid()}`);
    await driver.stop();
    expect(await machine.run(`systemctl show -p ExecMainStatus --value ${unit}`)).toBe("9\n");
    await machine.run(`userdel ${name}; rm ${unitFile}; systemctl daemon-reload`);
    expect((await driver.inspect()).drift).toEqual(["its unit is missing", `its user ${name} is missing`]);
    await driver.stop();
    await driver.repair(version);
    await driver.start();
    await untilHealthy();
    expect(await driver.inspect()).toMatchObject({ hasData: true, drift: [], outdated: false });
    await driver.erase();
    await stack.expectNothingLeft();
    expect(await driver.readLog()).toContain("ready to serve client requests");
});

test("a node of an earlier release gets no defaults for its unit, but the options that are set", async (context) => {
    const { machine, login, node, paths, connections } = await prepared(context);
    const issue = async (unit?: object) => {
        const driver = new SshDriver({ ...node, options: { ...(node.options as object), unit } }, login, connections);
        await driver.writeTicket({ config: JSON.stringify({ name: node.name }), version, isNew: true });
        return driver;
    };
    const shown = () => machine.run("systemctl show -p SyslogIdentifier -p OOMScoreAdjust -p Nice a | sort | xargs");
    const driver = await issue();
    expect(await shown()).toContain("OOMScoreAdjust=-999 SyslogIdentifier=a\n");
    await machine.run(`rm -r ${paths.unitFile}.d`);
    expect((await driver.inspect()).drift).toEqual([expect.stringContaining("is missing or was edited")]);
    await driver.repair(version);
    expect((await driver.inspect()).drift).toEqual([]);

    await machine.run(`rm ${paths.settings}/has-unit-defaults`);
    await issue();
    expect(await machine.run(`systemctl show -p DropInPaths --value ${paths.unit}`)).not.toContain("pulumi");
    await issue({ nice: 5 });
    expect(await shown()).toMatch(/^Nice=5 OOMScoreAdjust=(?!-999)\S+ SyslogIdentifier=\n$/);
});

test("an etcd that a reboot has started is stopped again for a new ticket, and for a copy of its database", async (context) => {
    const { stack, machine, node, driver, paths } = await prepared(context);
    const sealed = sealedConfig({ ...node, layout: driver.layout, tls: false, version, settings: {} });
    const config = JSON.stringify({ ...sealed, "initial-cluster-state": "new" });
    await driver.writeTicket({ config, version, isNew: true });
    await machine.run(`systemctl start ${paths.unit}`);
    expect((await driver.inspect()).running).toBe(true);
    await driver.writeTicket({ config, version, isNew: true });
    expect((await driver.inspect()).running).toBe(false);

    const runsAfterCopy = async () => {
        await machine.run(`systemctl start ${paths.unit}`);
        await until("etcd has a database", () => machine.run(`ls ${quote(paths.database)}`));
        await driver.fetchDatabase(join(stack.folder, "db"));
        return (await driver.inspect()).running;
    };
    await driver.stop();
    expect(await runsAfterCopy()).toBe(false);
    await driver.start();
    expect(await runsAfterCopy()).toBe(true);

    await driver.stop();
    await machine.run(
        `printf '[Unit]\\nRefuseManualStop=yes\\n' >${paths.unitFile}.d/own.conf; systemctl daemon-reload`,
    );
    await expect(runsAfterCopy()).rejects.toThrow("Operation refused");
});

test("TLS files are sent only when they have changed, and every change is seen", async (context) => {
    const { machine, driver, paths } = await prepared(context);
    await driver.writeTicket({ config: "{}", version, tls: { "server.pem": "a\n", "peer-server.pem": "b" } });
    const run = vi.spyOn(Session.prototype, "run");
    context.onTestFinished(() => run.mockRestore());
    for (const [edit, tls] of [
        [":", { "server.pem": "a\n", "peer-server.pem": "b" }],
        ["echo >>peer-server.pem", { "server.pem": "a\n", "peer-server.pem": "b\n" }],
        ["mv peer-server.pem peer-client.pem", { "server.pem": "a\n", "peer-client.pem": "b\n" }],
        [": >server.pem; rm peer-client.pem", { "server.pem": "" }],
        ["rm server.pem", {}],
    ] as const) {
        await machine.run(`cd ${paths.settings}; ${edit}`);
        expect([(await driver.inspect()).tls, (await driver.inspect()).tls]).toEqual([tls, tls]);
        expect(await run.mock.results.at(-1)!.value).not.toMatch(/^tls=/m);
    }
});

test("a line break in a file's name is not read as a fact, and a full disk keeps no drafts", async (context) => {
    const { machine, driver, paths, inHome } = await prepared(context);
    await driver.writeTicket({ config: "{}", version });
    await inHome(`mkdir -p data/member; chown -R ${paths.name} data; touch 'a\ndata=yes' 'data/member/b\ndata=yes'`);
    const drift = [`the owner or mode of ${paths.home}/? is wrong`];
    expect(await driver.inspect()).toMatchObject({ hasData: false, drift });

    await machine.run(`mount -t tmpfs -o size=8k tmpfs ${paths.settings}; echo old >${paths.config}`);
    await expect(driver.writeTicket({ config: "{}", version, tls: { "server.pem": "a" } })).rejects.toThrow();
    expect(await machine.run(`ls ${paths.settings}; cat ${paths.config}`)).toBe("etcd.json\nold\n");
});

test("a join takes no more commands, and no reload of systemd, for the sake of the options", async (context) => {
    const { machine, driver } = await prepared(context);
    const reloads = () => machine.run("journalctl --sync; journalctl -q -o cat _PID=1 | grep -c ^Reloading");
    const before = await reloads();
    await driver.inspect();
    const run = vi.spyOn(Session.prototype, "run");
    context.onTestFinished(() => run.mockRestore());
    await driver.park();
    await driver.prepare(version);
    await driver.writeTicket({ config: "{}", version, isNew: true });
    await driver.inspect();
    expect(run).toHaveBeenCalledTimes(6);
    expect(await reloads()).toBe(before);
});

test("a move of the data keeps to its disk, takes nobody else's folder, and finds a seed that it has left", async (context) => {
    const { machine, login, connections, node, driver, paths, inHome } = await prepared(context);
    const driverIn = (dataDir: string) =>
        new SshDriver({ ...node, options: { ...(node.options as object), dataDir } }, login, connections);
    await machine.run(`mkdir -p /srv/used/${paths.name}/data`);
    await expect(driverIn("/srv/used").prepare(version)).rejects.toThrow(
        "holds data that this stack did not put there",
    );

    const mount = "mount -t tmpfs -o size=400m,mode=755 tmpfs /srv/next";
    await machine.run(`mkdir /srv/next; ln -s next /srv/link; ${mount}`);
    await driver.writeTicket({ config: "{}", version });
    await driverIn("/srv/link").prepare(version);
    await machine.run("mount --bind /srv/next /srv/away; umount /srv/next");
    for (const call of ["inspect", "park", "activate"] as const)
        await expect(driverIn("/srv/link")[call]()).rejects.toThrow(
            "is to move to /srv/next, where nothing is mounted",
        );
    expect(await machine.run("ls /srv/next; mount --bind /srv/away /srv/next")).toBe("");

    await machine.run(`cd /srv/next/${paths.name}; mkdir data.seed; echo restored >data.seed/file`);
    await driverIn(DISK).activate();
    expect(await inHome(`cat data/file; ls /srv/next/${paths.name}`)).toBe("restored\n");
});
