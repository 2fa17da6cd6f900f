// OpenSSH's sshd, behind a link of 100 kB/s with 250 ms of round trip.
import { createHash, randomBytes } from "node:crypto";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { test } from "vitest";
import { overSlowLink } from "../support/platforms/sshd";
import { until } from "../support/scratch";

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
