import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Archive } from "../../../backups/archive";
import { FolderStore } from "../../../backups/folder";
import { compactTime, namePrefixOf, parseName, type SnapshotName } from "../../../backups/names";
import { retentionOf } from "../../../backups/retention";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

const [HOUR, DAY] = [3600_000, 86_400_000];
const ORIGIN = { slug: "main", token: "0123abcd", stack: "shop.prod", clusterId: "c1d" };
const nameAt = (time: number, note = "") => `${namePrefixOf(ORIGIN)}${compactTime(time)}${note}-scheduled.db`;

test("hourly for a day and daily for a month, pruned after each of 40 days' snapshots", () => {
    const backup = {
        keep: 4,
        everyMinutes: 15,
        retain: [
            { everyMs: HOUR, forMs: DAY },
            { everyMs: DAY, forMs: 30 * DAY },
        ],
    };
    let kept: SnapshotName[] = [];
    for (let time = 0; time < 40 * DAY; time += HOUR / 4) {
        kept = [parseName(nameAt(time))!, ...kept];
        const { surplus } = retentionOf(kept, backup);
        kept = kept.filter((name) => !surplus.includes(name));
    }
    const back = (from: number, step: number, count: number) =>
        Array.from({ length: count }, (_, index) => from - index * step);
    const expected = [
        ...back(40 * DAY - HOUR / 4, HOUR / 4, 4),
        ...back(40 * DAY - 2 * HOUR, HOUR, 24),
        ...back(38 * DAY, DAY, 30),
    ];
    expect(kept.map(({ takenAt }) => takenAt)).toEqual(expected);
});

test("many snapshots in one period push out no earlier period", () => {
    const names = [DAY + 3, DAY + 2, DAY + 1, DAY - HOUR, DAY - 2 * HOUR].map((time) => parseName(nameAt(time))!);
    expect(retentionOf(names, { keep: 2, everyMinutes: 60 }).surplus).toEqual([names[4]]);
});

/** Snapshots at the revisions 10, 20, 30 and 40, and a segment for every five revisions. */
async function pruneWith(context: Cleanup, isLocked: (name: string) => boolean) {
    const directory = scratchFolder(context);
    const changes = join(directory, "changes-0123abcd-c1d");
    mkdirSync(changes);
    const bases = [10, 20, 30, 40].map((revision) => nameAt(revision * HOUR, `-kabcdef_r${revision}_${revision}`));
    for (const name of bases) writeFileSync(join(directory, name), "");
    for (let last = 15; last <= 45; last += 5)
        writeFileSync(
            join(changes, `${String(last).padStart(16, "0")}-${compactTime(last)}-5-${"0".repeat(16)}.jsonl.gz`),
            "",
        );
    const remove = FolderStore.prototype.delete;
    const spy = vi.spyOn(FolderStore.prototype, "delete").mockImplementation(async function (this: FolderStore, name) {
        return !isLocked(name) && remove.call(this, name);
    });
    const archive = new Archive({ directory, keep: 1, everyMinutes: 60 }, ORIGIN);
    await archive.prune(bases[3], { warn: expect.fail }).finally(() => spy.mockRestore());
    const snapshots = readdirSync(directory).flatMap((name) => parseName(name)?.revisions?.low ?? []);
    return { snapshots, segments: readdirSync(changes).map((name) => parseInt(name)) };
}

test("segments go with their snapshot, which stays for as long as one of them does", async (context) => {
    expect(await pruneWith(context, () => false)).toEqual({ snapshots: [40], segments: [40, 45] });
    const isLocked = (name: string) => parseInt(name) >= 25;
    expect(await pruneWith(context, isLocked)).toEqual({ snapshots: [20, 30, 40], segments: [25, 30, 35, 40, 45] });
});
