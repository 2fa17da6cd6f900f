import { expect, test } from "vitest";
import { pathsOf } from "../../drivers/ssh/paths";
import { HostStack } from "../support/platforms/host-stack";
import { UP } from "../support/stack";

const shim = (program: string, body: string) =>
    `printf '#!/bin/sh\\n%s\\n' '${body}' >/usr/local/bin/${program}; chmod 755 /usr/local/bin/${program}`;

test("what would break a join is named before the node is a member, and two clusters share hosts", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b");
    const { a, b } = stack.machines;
    const first = await stack.on("a").up();
    const witness = stack.witness(first);
    const refused = () => stack.on("a b").fails(...UP);
    const { home } = pathsOf(`https://${b.address}:2380`, "/var/lib");

    await b.run(`mkdir -p ${home}/data/member/wal; echo theirs >${home}/data/member/wal/0.wal`);
    expect(await refused()).toContain(`${home} holds data that this stack did not put there`);
    expect(await b.run(`cat ${home}/data/member/wal/0.wal; rm -r ${home}/data`)).toBe("theirs\n");

    // The machines share the kernel's clock, so this one's `date` lies.
    await b.run(
        `systemd-run -q -u squatter systemd-socket-activate -l 2379 /bin/true; mount -t tmpfs -o size=20m tmpfs ${home}`,
    );
    await b.run(shim("date", 'exec /bin/date -d "+1 hour" "$@"'));
    expect(await refused()).toMatch(/its client port 2379 is in use.*is full, with \d+ MB free.*are 3[56]\d\d s apart/);
    await b.run(`systemctl stop squatter; umount ${home}; rm /usr/local/bin/date`);

    await a.run(`ip route add unreachable ${b.address}`);
    expect(await refused()).toMatch(/cannot reach .* Open the peer port between the members/);
    await a.run(`ip route delete unreachable ${b.address}`);
    expect(witness.lists.flat().filter(({ isLearner }) => isLearner)).toEqual([]);

    await b.run(shim("dd", 'sleep 1; exec /bin/dd "$@"'));
    await b.run(shim("sudo", 'echo "sudo: unable to resolve host" >&2; exec /usr/bin/sudo "$@"'));
    const both = await stack.up();
    expect(stack.transcript).toMatch(/warning: On main-b-\w+, an fsync in \S+ takes \d+ ms/);

    const other = await HostStack.create(context);
    other.platform = stack.hosts("a b");
    expect(await other.declare().fails(...UP)).toContain("[unknown-cluster]");
    await other.destroy();
    other.platform = stack.hosts("a b", { ports: { client: 12379, peer: 12380, metrics: 12381 } });
    expect((await other.declare().up()).clusterId).not.toBe(first.clusterId);
    await other.destroy();
    await witness.verify(both.clientUrls);
});

test("a data disk that is not mounted is not taken for lost data", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a");
    const { a } = stack.machines;
    await a.run("mkdir /srv/disk /srv/away; mount -t tmpfs -o size=1g,mode=755 tmpfs /srv/disk");
    stack.shared = { dataDir: "/srv/disk" };
    const first = await stack.on("a").up();

    await a.run("systemctl stop 'etcd-*'; mount --bind /srv/disk /srv/away; umount /srv/disk");
    expect(await stack.fails(...UP)).toContain("its data is on /srv/disk, where nothing is mounted");
    expect(await a.run("ls /srv/disk; mount --bind /srv/away /srv/disk")).toBe("");
    expect(await stack.on("a").up()).toEqual(first);
});
