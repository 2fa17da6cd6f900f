import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { LocalDriver, type LocalOptions } from "../../../drivers/local/driver";
import { wasUsed, wasUsedScript } from "../../../drivers/remains";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

const version = "3.6.17";

function nodeIn(context: Cleanup, options: Partial<LocalOptions> = {}) {
    const folder = join(scratchFolder(context), "node");
    mkdirSync(folder);
    const ports = { client: 1, peer: 2, metrics: 3 };
    const put = (path: string, content = "x") => {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), content);
    };
    return { folder, put, driver: new LocalDriver({ folder, host: "127.0.0.1", ports, ...options }) };
}

describe("a ticket that replaces another", () => {
    test("is written by one of many runs, with that run's files", async (context) => {
        const { driver, folder } = nodeIn(context);
        await driver.writeTicket({ config: "first", version, replaces: null });
        const write = (config: string) =>
            driver.writeTicket({ config, version, tls: { "server.pem": config }, replaces: "first" });
        const results = await Promise.allSettled([..."abcdef"].map(write));
        expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(1);

        const winner = (await driver.inspect()).ticket!;
        await expect(write("late")).rejects.toThrow("another run has changed its configuration file");
        await expect(driver.writeTicket({ config: "late", version, replaces: null })).rejects.toThrow("another run");
        expect(readFileSync(join(folder, "tls/server.pem"), "utf8")).toBe(winner);
        await write(winner);
    });
});

test("a revocation list is written byte for byte", async (context) => {
    const { driver, folder } = nodeIn(context);
    const revocations = Buffer.from([0x30, 0x82, 0, 0xff, 0x27, 0x0a]);
    await driver.writeTicket({ config: "ticket", version, revocations });
    expect(readFileSync(join(folder, "tls/revoked.crl"))).toEqual(revocations);
});

test("the TLS files are reported as they are on disk, not as they were written", async (context) => {
    const { driver, folder, put } = nodeIn(context);
    expect(await driver.inspect()).toMatchObject({ tls: {}, revocations: null });
    const tls = { "peer-ca.crt": "one", "peer-client.pem": "two", "server.pem": "three" };
    await driver.writeTicket({ config: "ticket", version, tls, revocations: Buffer.from([0x30, 0xff]) });
    put("tls/peer-ca.crt", "edited");
    put("tls/own.pem");
    rmSync(join(folder, "tls/server.pem"));
    const state = await driver.inspect();
    expect([state.tls, state.revocations]).toEqual([{ "peer-ca.crt": "edited", "peer-client.pem": "two" }, "MP8="]);
});

describe("a claim", () => {
    test("goes to one of many runs, and a swap may be repeated", async (context) => {
        const { driver, folder } = nodeIn(context);
        const rivals = [..."abcdef"].map((letter) => `../${letter}`.padEnd(150, "/"));
        const won = await Promise.all(rivals.map((text) => driver.swapClaim(undefined, text)));
        const winners = rivals.filter((_text, index) => won[index]);
        expect(winners).toEqual([(await driver.inspect()).claim]);
        expect([await driver.swapClaim(winners[0], "2"), await driver.swapClaim(winners[0], "2")]).toEqual([
            true,
            true,
        ]);
        expect(await driver.swapClaim(winners[0], undefined)).toBe(false);
        expect(await driver.swapClaim("2", undefined)).toBe(true);
        expect(readdirSync(folder)).toEqual([]);
    });

    test("waits for a process that is changing the node, but not once that is killed", async (context) => {
        const { driver, folder } = nodeIn(context);
        const hold = `require("./drivers/local/mutex.ts").exclusively(process.argv[1], () => new Promise(() => {
            console.log("holding"); process.stdin.resume(); }))`;
        const holder = spawn(process.execPath, ["--require", "tsx/cjs", "-e", hold, folder]);
        context.onTestFinished(() => void holder.kill("SIGKILL"));
        await once(holder.stdout, "data");
        const swap = driver.swapClaim(undefined, "next");
        for (let looks = 0; looks < 20; looks++) expect((await driver.inspect()).claim).toBeUndefined();
        holder.kill("SIGKILL");
        expect(await swap).toBe(true);
    });

    test("does not bring back a node that was erased", async (context) => {
        const { driver, folder } = nodeIn(context);
        await driver.swapClaim(undefined, "1");
        await driver.erase();
        expect(await driver.swapClaim("1", "2")).toBe(false);
        expect(existsSync(folder)).toBe(false);
    });
});

test("a database that has lost its write-ahead log is named", async (context) => {
    const { driver, folder, put } = nodeIn(context);
    put("data/member/snap/db", "meta consistent_index");
    expect(await driver.inspect()).toMatchObject({ hasData: false, remains: join(folder, "data/member/snap/db") });
    put("data/member/wal/0.wal");
    expect(await driver.inspect()).toMatchObject({ hasData: true, remains: undefined });
});

test.for([
    ["missing", undefined, 0, false],
    ["empty", "", 0, false],
    ["blank", "meta", 16_801_792, false],
    ["used", "meta consistent_index", 16_801_792, true],
    ["too large to be blank", "", 2 ** 33, true],
] as const)("a database that is %s is judged alike here and by a shell", async ([, text, size, isUsed], context) => {
    const database = join(scratchFolder(context), "it's a $(db)");
    if (text !== undefined) {
        writeFileSync(database, text);
        truncateSync(database, size);
    }
    expect(await wasUsed(database)).toBe(isUsed);
    expect(spawnSync("sh", ["-ec", wasUsedScript(database)]).status).toBe(isUsed ? 0 : 1);
});

test("folders that were set aside are listed with their times, and only those can be pruned", async (context) => {
    const { driver, folder, put } = nodeIn(context);
    const [milliseconds, nanoseconds] = ["data.set-aside-1800000000001", "data.set-aside-1700000000002999999"];
    for (const name of [milliseconds, nanoseconds, "data", "data.seed"]) put(`${name}/file`);
    expect((await driver.inspect()).setAside).toEqual([
        { name: nanoseconds, at: 1700000000002 },
        { name: milliseconds, at: 1800000000001 },
    ]);
    for (const name of ["data", "", `${milliseconds}/../data`])
        await expect(driver.prune(name)).rejects.toThrow("is not the name of a data folder that was set aside");
    await driver.prune(nanoseconds);
    expect(readdirSync(folder).sort()).toEqual(["data", "data.seed", milliseconds]);
});

test.for(["park", "activate"] as const)(
    "%s sets aside a data folder that has no write-ahead log, and not an empty one",
    async (call, context) => {
        const { driver, folder, put } = nodeIn(context);
        put("data.seed/member/wal/0.wal");
        mkdirSync(join(folder, "data"));
        await driver[call]();
        expect((await driver.inspect()).setAside).toEqual([]);

        rmSync(join(folder, "data"), { recursive: true, force: true });
        put("data.seed/member/wal/0.wal");
        put("data/member/snap/db", "the only copy");
        await driver[call]();
        const kept = readdirSync(folder).filter((name) => name.startsWith("data.set-aside-"));
        expect(kept.map((name) => readFileSync(join(folder, name, "member/snap/db"), "utf8"))).toEqual([
            "the only copy",
        ]);
    },
);

test("an erase leaves a node whose ticket has changed since it was read", async (context) => {
    const { driver, folder, put } = nodeIn(context);
    put("etcd.json", "theirs");
    for (const seen of [null, "ours"])
        await expect(driver.erase(seen)).rejects.toThrow("changed its configuration file");
    expect(readdirSync(folder)).toEqual(["etcd.json"]);
});
