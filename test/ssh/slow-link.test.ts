// OpenSSH's sshd, behind a link of 100 kB/s with 250 ms of round trip.
import { createHash, randomBytes } from "node:crypto";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import { overSlowLink } from "../support/platforms/sshd";
import { until } from "../support/system/waiting";

const MINUTE = 60_000;
/** More than an SSH channel has in flight. */
const DATA = randomBytes(2_300_000);
const sha256 = (data: Buffer) => createHash("sha256").update(data).digest("hex");
const untilBegun = (file: string) => until("data arrives", () => existsSync(file) && statSync(file).size > 0);

test.concurrent("an upload arrives, although pings wait behind it", async (context) => {
    const { session } = overSlowLink(context);
    context.expect(await session.pipe("sha256sum", () => Readable.from([DATA]), MINUTE)).toContain(sha256(DATA));
});

test.concurrent("a download arrives, although the replies to pings wait behind it", async (context) => {
    const { session, folder } = overSlowLink(context);
    writeFileSync(join(folder, "data"), DATA);
    context.expect(sha256(await buffer(await session.start("cat data", MINUTE)))).toBe(sha256(DATA));
});

test.concurrent("an idle connection stays", async (context) => {
    const { session } = overSlowLink(context);
    const connection = await session.connect();
    await session.run("sleep 12");
    context.expect(await session.connect()).toBe(connection);
});

test.concurrent.for(["idle", "uploading"])("a link that dies while %s is found in seconds", async (state, context) => {
    const { session, folder, cut } = overSlowLink(context);
    const { client } = await session.connect();
    if (state === "uploading") {
        (await session.start("cat >data", MINUTE)).resume().end(DATA);
        await untilBegun(join(folder, "data"));
    }
    cut();
    const began = performance.now();
    await new Promise<void>((resolve) => client.on("close", resolve));
    context.expect(performance.now() - began).toBeLessThan(12_000);
});

async function* trickle(seconds: number) {
    for (let chunk = 0; chunk < 5 * seconds; chunk++) yield sleep(200, Buffer.from("x"));
}

test.concurrent("a transfer that moves outlasts its time limit, and so does a command behind it", async (context) => {
    const { session } = overSlowLink(context);
    await session.connect();
    const printed = await Promise.all([
        session.pipe("wc -c", () => Readable.from(trickle(10)), 5000),
        session.run("sleep 7; echo behind", 5000),
    ]);
    context.expect(printed).toEqual(["50\n", "behind\n"]);
});

test.concurrent("a transfer that stalls fails, and is not repeated", async (context) => {
    const { session } = overSlowLink(context);
    await session.connect();
    let opened = 0;
    const stalled = () => (opened++, new Readable({ read() {} }));
    await context.expect(session.pipe("wc -c", stalled, 5000)).rejects.toThrow("no progress for 5 s");
    context.expect(opened).toBe(1);
});

test.concurrent("a transfer apart holds up no command, and its connection ends with it", async (context) => {
    const { session, folder } = overSlowLink(context);
    await session.connect();
    let isClosed = false;
    const transfer = session.apart(async (own) => {
        (await own.connect()).client.on("close", () => (isClosed = true));
        await own.pipe("cat >data", () => Readable.from([DATA]), MINUTE);
    });
    await untilBegun(join(folder, "data"));
    context.expect(Number(await session.run("wc -c <data"))).toBeLessThan(DATA.length / 2);
    await transfer;
    await until("its connection has ended", () => isClosed);
});
