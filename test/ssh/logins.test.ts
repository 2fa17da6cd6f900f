// OpenSSH's sshd, on loopback.
import { test } from "vitest";
import { Pool } from "../../drivers/pool";
import { Session } from "../../drivers/ssh/connection/session";
import { stream } from "../../drivers/ssh/operating/stream";
import { startSshd } from "../support/platforms/sshd";
import type { Cleanup } from "../support/system/scratch";

function poolOf(context: Cleanup) {
    const pool = new Pool();
    context.onTestFinished(() => pool.close());
    return pool;
}

test.concurrent("a login whose forced command succeeds has not run our script", async (context) => {
    const login = await startSshd(context, "ForceCommand cat >/dev/null; echo Log in as another user.");
    const session = new Session({ ...login, sudo: false }, poolOf(context));
    await context.expect(session.run("true")).rejects.toThrow("without running our command");
    await context.expect(stream(session, "true", 30_000, () => {})).rejects.toThrow("without running our command");
});

test.concurrent("one address behind two ports of a gateway gets two connections", async (context) => {
    const [machine, ...gateways] = await Promise.all([1, 2, 3].map(() => startSshd(context)));
    const pool = poolOf(context);
    const [first, second] = gateways.map((bastion) => new Session({ ...machine, sudo: false, bastion }, pool));
    context.expect((await first.connect()) === (await second.connect())).toBe(false);
});
