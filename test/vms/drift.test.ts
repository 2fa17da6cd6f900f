// What someone has changed on a machine is shown in the preview, and put back by a plain `up`.
import { expect, test } from "vitest";
import { pathsOf } from "../../drivers/ssh/paths";
import { startS3 } from "../support/backups/s3";
import { withClient } from "../support/clients/client";
import { Ec2Stack } from "../support/platforms/ec2-stack";
import { HostStack } from "../support/platforms/host-stack";
import { until } from "../support/system/waiting";
import type { Outputs } from "../support/stack";
import { upWithProxy, withProxy } from "../support/stories/proxy-story";

const BRIDGE = "10.20.0.1";

const untilServing = (url: string, outputs: Outputs) =>
    until(`${url} serves`, () => withClient(url, outputs, (etcd) => etcd.get("key").exec()).catch(() => false));

test("units, files and timers that were changed on hosts are put back, and survive a reboot", async (context) => {
    const [stack, s3] = await Promise.all([HostStack.create(context), startS3(context, BRIDGE)]);
    await stack.boot("a b c");
    stack.platform = stack.hosts("a b c");
    stack.declare(`backup: ${JSON.stringify({ s3: s3.location, every: "24h" })}`, {
        after: withProxy(`platform: ${stack.hosts("a")}`),
    });
    const outputs = await upWithProxy(stack);
    const [a, b, c] = outputs.members.map(({ peerUrl }, slot) => ({
        ...pathsOf(peerUrl, "/var/lib"),
        member: outputs.members[slot].name,
        machine: Object.values(stack.machines)[slot],
    }));
    const [proxyUrl] = outputs.proxy.clientUrls;
    const proxy = { ...pathsOf(proxyUrl, "/var/lib", "proxy"), machine: a.machine };
    const lives = () =>
        Promise.all([a, b, c, proxy].map(({ machine, unit }) => machine.run(`systemctl show -p InvocationID ${unit}`)));
    const dropIn = `${a.unitFile}.d/own.conf`;

    await a.machine.run(`printf '[Service]\\nNice=1\\n' >${dropIn}
        systemctl -q disable ${a.unit} ${proxy.unit}; systemctl -q disable --now ${a.name}-backup.timer
        rm ${a.programs}/etcd-${outputs.version} ${a.settings}/peer-client.pem; chown root ${a.database}`);
    await b.machine
        .run(`sed -i s/^Restart=.*/Restart=no/ ${b.unitFile}; systemctl daemon-reload; systemctl restart ${b.unit}
        echo exit >${b.settings}/backup/upload.sh; rm ${b.programs}/etcdctl-${outputs.version}`);
    await c.machine.run(`ln -sf /dev/null ${c.unitFile}; rm /etc/systemd/system/${c.name}-backup.service
        systemctl daemon-reload`);
    await untilServing(outputs.clientUrls[1], outputs);
    const [before, witness] = [await lives(), stack.witness(outputs)];

    const preview = await stack.ok("preview");
    for (const line of [
        `repair ${a.member}, where its unit is disabled, and its program ${a.programs}/etcd-${outputs.version} is missing, and the owner or mode of ${a.database} is wrong`,
        "peer-client.pem is missing",
        `repair ${b.member}, where its unit was edited`,
        `restart ${b.member}`,
        `repair ${c.member}, where its unit is masked`,
        `repair ${outputs.proxy.names[0]}, where its unit is disabled`,
        `${a.name}-backup.timer is disabled; the timer is stopped`,
        `upload.sh was changed; ${b.programs}/etcdctl-${outputs.version} is missing`,
        `${c.name}-backup.service is missing`,
    ])
        expect(preview).toContain(line);
    expect((await stack.up()).members).toEqual(outputs.members);
    await witness.verify(outputs.clientUrls);
    expect((await lives()).map((life, index) => life === before[index])).toEqual([true, false, true, true]);
    expect(await a.machine.run(`cat ${dropIn}; rm ${dropIn}`)).toContain("Nice=1");
    await stack.ok("preview", "--expect-no-changes");

    await a.machine.reboot();
    for (const url of [outputs.clientUrls[0], proxyUrl]) await untilServing(url, outputs);
    await a.machine.run(`systemctl -q is-active ${a.name}-backup.timer`);
    // As the trial does, since only the leader's timer takes a snapshot.
    await b.machine.run(`touch /run/${b.name}-backup.trial; systemctl start ${b.name}-backup.service`);
    expect(await s3.list("scheduled")).toHaveLength(2);

    // A destroy does not need the repair first.
    await c.machine.run(`rm -r ${c.unitFile} ${c.settings}/backup; systemctl daemon-reload`);
    await stack.destroy();
});

test("the unit that mounts an instance's volume is put back", async (context) => {
    const stack = await Ec2Stack.create(context);
    const outputs = await stack.onEc2().declare("size: 1").up();
    const [machine] = stack.cloud.machines.values();
    await machine.run("rm /etc/systemd/system/*.mount; systemctl daemon-reload");
    expect(await stack.ok("up", "--yes")).toContain("where the unit that mounts its volume is missing");
    await machine.reboot();
    await untilServing(outputs.clientUrls[0], outputs);
});
