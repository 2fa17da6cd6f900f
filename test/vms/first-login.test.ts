import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { makeKey } from "../../tools/vms/machines";
import { followAdvice } from "../support/advice";
import { HostStack } from "../support/platforms/host-stack";
import { UP } from "../support/stack";

test("each refusal of a host says what to do", async (context) => {
    const stack = await HostStack.create(context);
    await stack.boot("a");
    const { a } = stack.machines;
    const hostKey = () => a.run("cat /etc/ssh/ssh_host_ed25519_key.pub");
    const meet = async () => Promise.reject(new Error(await stack.on("a").fails(...UP)));
    const follow = (own: object) => ((stack.own = { a: own }), stack.on("a").ok(...UP));
    const expectHealthy = async () => stack.expectLive(await stack.outputs());

    stack.env.HOME = stack.folder;
    mkdirSync(join(stack.folder, ".ssh"));
    stack.write(".ssh/known_hosts", `@revoked * ${await hostKey()}`);
    await followAdvice("ssh-host-key-revoked", {
        meet,
        advice: /Create new host keys on the machine/,
        async follow() {
            await a.run("rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh");
            await follow({});
        },
        expectHealthy,
    });

    // A new `hostKey` makes the run log in afresh, as it does to a new host.
    stack.own = { a: { hostKey: stack.key.publicKey } };
    await followAdvice("ssh-host-key", {
        meet,
        advice: /the host key of \S+ is (SHA256:[^,]+),.* as `hostKey`/,
        follow: ([, fingerprint]) => follow({ hostKey: fingerprint }),
        expectHealthy,
    });

    const tunnel = join(stack.folder, "tunnel");
    const tunnelled = { hostKey: await hostKey(), proxyCommand: [tunnel, "%h", "%p"] };
    stack.own = { a: tunnelled };
    await followAdvice("ssh-unreachable", {
        meet,
        advice: /cannot be started \(ENOENT\)\. Install it.* SSH reaches it from here/,
        async follow() {
            writeFileSync(tunnel, '#!/bin/sh\nexec socat - "TCP:$1:$2,nodelay"\n', { mode: 0o755 });
            await follow(tunnelled);
        },
        expectHealthy,
    });

    stack.own = { a: { privateKey: makeKey(stack.folder, "other").privateKey } };
    await followAdvice("ssh-login-refused", {
        meet,
        advice: /refused the key\. \w+ a `privateKey` that it accepts/,
        follow: () => follow({}),
        expectHealthy,
    });
});
