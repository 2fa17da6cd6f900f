import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { Random } from "../simulation/random";
import { startS3 } from "../support/backups/s3";
import { errorOf, startFront } from "../support/backups/s3-front";
import { until } from "../support/system/waiting";
import { revisionOf } from "../support/backups/keeper";
import { BackupBed } from "./bed";
import { Workload } from "./workload";

const [SAVED, GAP] = [/Saved a snapshot/, /has a gap/];
const write = (backups: BackupBed, steps = 50) =>
    backups.bed.ask(
        "a",
        async (etcd) => (await new Workload(etcd, new Random(await revisionOf(etcd))).run(steps), revisionOf(etcd)),
    );

async function expectRestores(backups: BackupBed, revision: number, from?: string) {
    expect((await backups.restoredAt(revision, { from })).rows).toEqual(await backups.liveAt(revision));
}

describe.concurrent("a continuous backup", () => {
    test("loses nothing when its keeper is killed at random points", async (context) => {
        const backups = await BackupBed.running(context, "a", { encrypted: true });
        const random = new Random(7);
        let isWriting = true;
        const writing = (async () => {
            while (isWriting) await write(backups).then(() => sleep(20));
        })();
        for (let life = 0; life < 12; life++) {
            const keeper = backups.startKeeper();
            await keeper.tells(/nothing to do/);
            await sleep(random.below(life < 4 ? 700 : 3000));
            await keeper.stop("SIGKILL");
        }
        const keeper = backups.startKeeper();
        isWriting = false;
        await writing;
        await until("there is a snapshot", async () => (await backups.archive.list("scheduled")).length > 0);
        const { revision } = await backups.caughtUp();
        const oldest = (await backups.archive.list("scheduled")).at(-1)!;
        await expectRestores(backups, revision, join(backups.backup.directory!, oldest.name));
        expect(keeper.told(GAP)).toEqual([]);
    });

    test("loses no revision and no time while the store is down, or its source dies", async (context) => {
        const front = await startFront(context, await startS3(context));
        const backups = await BackupBed.running(context, "a b c", { backup: { s3: front.location } });
        const keeper = backups.startKeeper();
        await keeper.tells(SAVED);
        front.answer = () => errorOf(503, "SlowDown");
        const during = await write(backups);
        await keeper.tells(/cannot save the changes: .*503 SlowDown/);
        const time = new Date().toISOString();
        await write(backups);
        front.answer = () => undefined;
        await keeper.tells(/work again/);
        for (const name of ["b", "c"]) {
            await backups.bed.kill(name);
            await backups.bed.up("a b c");
            await write(backups);
        }
        const { revision } = await backups.caughtUp();

        expect((await backups.find(time)).revision).toBeGreaterThanOrEqual(during);
        for (const each of [during, revision]) await expectRestores(backups, each);
        expect([keeper.told(GAP), keeper.told(SAVED).length]).toEqual([[], 1]);
    });

    test("refuses a time at which no keeper ran, and names a compaction that it has missed", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const first = backups.startKeeper();
        await first.tells(SAVED);
        await backups.caughtUp();
        await first.stop();
        const stoppedAt = Date.now();
        const unwatched = await write(backups);
        const time = new Date().toISOString();
        await until("the outage is longer than what a time may be off by", () => Date.now() > stoppedAt + 6000);
        const second = backups.startKeeper();
        await backups.caughtUp();
        await expect(backups.find(time)).rejects.toThrow(
            /is in a gap: no keeper was watching.*the revisions \d+ to \d+/,
        );
        await expectRestores(backups, unwatched);

        await second.stop();
        const [lost, lostAt] = [await write(backups), new Date().toISOString()];
        await backups.bed.ask("a", async (etcd) => etcd.kv.compact({ revision: await write(backups), physical: true }));
        const third = backups.startKeeper();
        expect(await third.tells(GAP)).toMatch(/lacks the revisions \d+ to \d+, since etcd has compacted/);
        await third.tells(SAVED);
        await write(backups);
        await expectRestores(backups, (await backups.caughtUp()).revision);
        for (const at of [lost, lostAt])
            await expect(backups.find(at)).rejects.toThrow(/behind a gap.*lacks the revisions \d+ to \d+/);
        expect((await backups.find(unwatched)).revision).toBe(unwatched);
    });

    test.for([
        ["damaged", (path: string) => writeFileSync(path, readFileSync(path).fill(7, 300, 310)), /segment.*is damaged/],
        ["unreadable", (path: string) => (rmSync(path), mkdirSync(path)), /segment.*cannot be read/],
        ["missing", (path: string) => rmSync(path), /lacks (the )?revision/],
    ] as const)(
        "finds a segment that is %s, never restores across it, and begins again",
        async ([, harm, cause], context) => {
            const backups = await BackupBed.running(context, "a", { encrypted: true });
            const keeper = backups.startKeeper();
            const base = (await keeper.tells(SAVED)).replace(/.* as /, "");
            const revisions = [];
            for (let round = 0; round < 3; round++) {
                revisions.push(await write(backups));
                await until("it is saved", async () =>
                    (await backups.segments()).some(({ last }) => last >= revisions[round]),
                );
            }
            const segment = (await backups.segments()).find(
                ({ first, last }) => first <= revisions[1] && revisions[1] <= last,
            )!;
            harm(join((await backups.archive.changes()).location, segment.name));

            await expect(backups.restoredAt(revisions[2], { from: base })).rejects.toThrow(cause);
            await expectRestores(backups, segment.first - 1);
            expect(await keeper.tells(GAP)).toMatch(cause);
            await keeper.tells(SAVED, 2);
            await write(backups);
            await expectRestores(backups, (await backups.caughtUp()).revision);
        },
    );

    test("goes on from its last segment, though a later snapshot is in the store", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const first = backups.startKeeper();
        await first.tells(SAVED);
        await first.stop();
        const unsaved = await write(backups);
        await write(backups);
        // As if it had been killed just after that snapshot.
        const [saved, second] = [await backups.segments(), backups.startKeeper({ name: "second" })];
        await second.tells(SAVED);
        await second.stop("SIGKILL");
        for (const { name } of await backups.segments())
            if (!saved.some((other) => other.name === name))
                rmSync(join((await backups.archive.changes()).location, name));

        backups.startKeeper({ name: "second" });
        await write(backups);
        await backups.caughtUp();
        await expectRestores(backups, unsaved);
    });

    test("names a transaction that is too large to save, and keeps the moment before it", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const keeper = backups.startKeeper();
        await keeper.tells(SAVED);
        await backups.bed.ask("a", async (etcd) => {
            for (let index = 0; index < 30; index++) await etcd.put(`/big/${index}`.padEnd(2 ** 20, "x")).value("v");
        });
        const { header } = await backups.bed.ask("a", (etcd) => etcd.delete().prefix("/big/").exec());
        expect(await keeper.tells(GAP)).toContain(`revision ${header.revision} is too large to save`);
        await keeper.tells(SAVED, 2);
        await write(backups);
        await expectRestores(backups, (await backups.caughtUp()).revision);
        await expectRestores(backups, Number(header.revision) - 1);
    });

    test("is taken by one of two keepers, and by the other once that one dies", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const older = backups.startKeeper({ name: "older" });
        const base = (await older.tells(SAVED)).replace(/.* as /, "");
        const newer = backups.startKeeper({ name: "newer" });
        await newer.tells(SAVED);
        await write(backups);
        await backups.caughtUp();
        const revision = await write(backups);
        await backups.caughtUp();
        expect(
            (await backups.segments()).filter(({ first, last }) => first <= revision && revision <= last),
        ).toHaveLength(1);

        await newer.stop("SIGKILL");
        await write(backups);
        await expectRestores(backups, (await backups.caughtUp()).revision, base);
    });

    test("stops when the keeper has an older `backup` than the stack", async (context) => {
        const backups = await BackupBed.running(context, "a");
        const keeper = backups.startKeeper();
        await keeper.tells(SAVED);
        await backups.configure({ ...backups.backup, keep: 30 });
        await keeper.tells(/`backup` has changed, and it has the old one/);
        const revision = await write(backups);
        await keeper.stop();
        expect((await backups.segments()).at(-1)!.last).toBeLessThan(revision);
    });
});
