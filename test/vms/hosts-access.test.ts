import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeKey } from "../../tools/vms/machines";
import { expectNoSecrets } from "../support/checks/secrets";
import { HostStack } from "../support/platforms/host-stack";
import { until } from "../support/system/waiting";
import { DESTROY, UP } from "../support/stack";

/** Put before sudo, it kills the SSH connection in the middle of each command that it has not seen before. */
const DROP_EACH_COMMAND_ONCE = `cat >/usr/local/bin/sudo <<'SHIM'
#!/bin/sh
case "$*" in *"sh -s") input=$(mktemp); cat >$input; key=$(cksum <$input) ;; *) key=$(echo "$*" | cksum) ;; esac
if mkdir "/tmp/dropped-$key" 2>/dev/null; then (sleep 0.02; kill -9 $PPID) >/dev/null 2>&1 & fi
[ -z "$input" ] || exec <$input
exec /usr/bin/sudo "$@"
SHIM
chmod 755 /usr/local/bin/sudo`;

test("a bastion, a proxy command, an agent, IPv6, awkward names and dropped connections all work", async (context) => {
    const stack = await HostStack.create(context);
    const odd = `it's a "host" $HOME`;
    await stack.boot("jump a b");
    const { jump, a, b } = stack.machines;
    stack.machines[odd] = jump;
    await a.run("ip route add unreachable 10.20.0.1");
    await b.run(DROP_EACH_COMMAND_ONCE);

    const socket = join(stack.folder, "agent");
    const agent = spawn("ssh-agent", ["-D", "-a", socket], { stdio: "ignore" });
    context.onTestFinished(() => void agent.kill());
    await until("the agent listens", () => existsSync(socket));
    stack.env.SSH_AUTH_SOCK = socket;
    execFileSync("ssh-add", ["-q", stack.key.path], { env: stack.env });

    stack.shared = { privateKey: undefined, dataDir: `/srv/it's "data" $HOME 100%i` };
    stack.own = {
        a: { bastion: { address: jump.address, user: "ops" }, peerAddress: a.ipv6 },
        b: {
            proxyCommand: "exec socat - TCP:%h:%p,nodelay",
            hostKey: await b.run("cat /etc/ssh/ssh_host_ecdsa_key.pub"),
        },
        [odd]: { address: `[${jump.ipv6}]` },
    };
    const declare = (names: string[], args = "") => {
        stack.platform = stack.hosts(names);
        return stack.declare(args, { name: `"my" cluster's` });
    };
    const outputs = await declare(["a", "b", odd]).up();
    expect(outputs.clientUrls[0]).toBe(`https://[${a.ipv6}]:2379`);
    expect(await b.run("ls -d /srv/*/etcd-*/data/member")).toContain(`/srv/it's "data" $HOME 100%i/`);
    const witness = stack.witness(outputs);
    await witness.verify((await declare(["a", "b", odd], 'settings: { "max-txn-ops": 7 }').up()).clientUrls);
    await stack.destroy();
    expect(Number(await b.run("ls -d /tmp/dropped-* | wc -l"))).toBeGreaterThan(10);
});

test("a changed host key and a refused login are never taken for a deleted node", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a b");
    const { a, b } = stack.machines;
    const first = await stack.on("a b").up();
    expectNoSecrets(stack);

    await a.run(
        "rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key; systemctl restart ssh",
    );
    const fingerprint = (await a.run("ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key.pub")).split(" ")[1];
    expect(await stack.on("a b", 'timeouts: { start: "2s" }').fails(...UP)).toContain(
        `the host key of ${a.address} is ${fingerprint}, which is not the one`,
    );
    stack.own = { a: { hostKey: fingerprint } };
    expect(await stack.on("a b").up()).toEqual(first);

    // The state has only the old key, until an `up` stores the new one.
    const authorize = (machine: typeof a, { publicKey }: typeof stack.key) =>
        machine.run(`echo '${publicKey}' >/home/ops/.ssh/authorized_keys`);
    stack.key = makeKey(stack.folder, "new key", "-t", "rsa", "-b", "2048", "-m", "PKCS8", "-N", "open sesame");
    stack.shared = { privateKey: stack.key.privateKey.trim().replaceAll("\n", "\r\n"), passphrase: "open sesame" };
    for (const machine of [a, b]) await authorize(machine, stack.key);
    expect(await stack.fails(...DESTROY)).toContain(
        "refused the key. Pass a `privateKey` that it accepts, and run `pulumi up`",
    );
    await stack.expectLive(first);

    await stack.on("a b").up();
    expect((await stack.on("a").up()).members).toEqual([first.members[0]]);
    expect(stack.state()).not.toContain("open sesame");
    await stack.destroy();
});
