// `dataDir` and `walDir`, on a cluster that is in use.
import { join } from "node:path";
import { expect, test } from "vitest";
import { quote } from "../../base/quote";
import { pathsOf } from "../../drivers/ssh/paths";
import type { Machine } from "../../tools/vms/machines";
import { contentsOf, withClient } from "../support/clients/client";
import { HostStack } from "../support/platforms/host-stack";
import { UP, type Outputs } from "../support/stack";
import { upWithProxy, withProxy } from "../support/stories/proxy-story";

const DATA = `/srv/"data" $HOME %n`;
const WAL = "/srv/it's a $(log); %i";
const MOUNT_WAL = `mount -t tmpfs -o size=800m,mode=755 tmpfs ${quote(WAL)}`;

async function withLogDisks(stack: HostStack, names: string) {
    await stack.boot(names);
    for (const machine of Object.values(stack.machines))
        await machine.run(`mkdir ${quote(WAL)} /srv/away; ${MOUNT_WAL}`);
}

async function expectNoStart(machine: Machine, unit: string) {
    await expect(machine.run(`systemctl start ${unit}`)).rejects.toThrow("control process exited");
    await machine.run(`systemctl stop ${unit}`);
}

test("the data and the log move one member at a time, and the log's disk is as safe as the data's", async (context) => {
    const stack = await HostStack.create(context);
    await withLogDisks(stack, "a b c");
    const { a, b } = stack.machines;
    const up = () => {
        stack.platform = stack.hosts("a b c");
        return upWithProxy(stack.declare("", { after: withProxy("size: 1") }));
    };
    const first = await up();
    const witness = stack.witness(first);
    const sameIds = (one: Outputs, other: Outputs) => one.members.map(({ id }, slot) => id === other.members[slot].id);

    stack.shared = { dataDir: DATA, walDir: WAL };
    const moved = await up();
    expect(moved.clientUrls).toEqual(first.clientUrls);
    expect(sameIds(moved, first)).toEqual([false, false, false]);
    expect(new Set(witness.takeVoterCounts())).toEqual(new Set([2, 3]));
    const [onA, onB] = moved.members.map(({ peerUrl }) => pathsOf(peerUrl, DATA, undefined, WAL));
    expect(await a.run(`ls ${quote(onA.wal!)}`)).toContain(".wal");
    expect(await a.run(`ls ${quote(`${onA.data}/member`)} /var/lib/${onA.name}`)).toMatch(
        /:\nsnap\n\n.*:\ndata\.set-aside-\d+\n$/,
    );
    await stack.ok("preview", "--expect-no-changes");

    await a.run(`systemctl stop ${onA.unit}; mount --bind ${quote(WAL)} /srv/away; umount ${quote(WAL)}`);
    await expectNoStart(a, onA.unit);
    stack.declare(`timeouts: { start: "5s" }`, { after: withProxy("size: 1") });
    expect(await stack.fails(...UP)).toContain(`its data is on ${WAL}, where nothing is mounted`);
    expect(await a.run(`ls ${quote(WAL)}; mount --bind /srv/away ${quote(WAL)}; umount /srv/away`)).toBe("");
    expect((await up()).members).toEqual(moved.members);

    // Either half alone is not the member's data.
    await a.run(`systemctl stop ${onA.unit}; umount ${quote(WAL)}; ${MOUNT_WAL}`);
    const withNewLog = await up();
    expect(sameIds(withNewLog, moved)).toEqual([false, true, true]);
    await b.run(`systemctl stop ${onB.unit}; rm -r ${quote(onB.data)}`);
    await expectNoStart(b, onB.unit);
    const healed = await up();
    expect(sameIds(healed, withNewLog)).toEqual([true, false, true]);
    await witness.verify(healed.clientUrls);

    await stack.destroy();
    expect(await b.run(`ls ${quote(WAL)}`)).toBe("");
});

test("the only member's data cannot move, except by a restore", async (context) => {
    const stack = await HostStack.create(context);
    await withLogDisks(stack, "a");
    const backup = `backup: { directory: ${JSON.stringify(join(stack.folder, "backups"))} }`;
    const snapshot = `module.exports.snapshot = new etcd.Snapshot("now", { cluster }).location;`;
    const declare = (args = "", after = snapshot) => stack.on("a").declare(`${backup}, ${args}`, { after });
    const first = await declare("", "").up();
    await withClient(first.clientUrls[0], first, (etcd) => etcd.put("saved").value("v").exec());
    const { snapshot: from } = (await declare().up()) as Outputs & { snapshot: string };

    stack.shared = { dataDir: DATA, walDir: WAL };
    expect(await declare().fails(...UP)).toMatch(/\[only-voter\] Cannot move the data/);
    const restored = await declare(`restore: ${JSON.stringify({ from })}`).up();
    expect(await contentsOf(restored.clientUrls, restored)).toEqual(["saved"]);
    const { wal, data } = pathsOf(first.members[0].peerUrl, DATA, undefined, WAL);
    expect(await stack.machines.a.run(`ls ${quote(`${data}/member`)}; ls ${quote(wal!)}`)).toMatch(
        /^snap\n[^]*\.wal\n/,
    );
    await stack.destroy();
});
