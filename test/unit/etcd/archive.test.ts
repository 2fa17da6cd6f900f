import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { expect, test, vi, type TestContext } from "vitest";
import { Archive } from "../../../backups/archive";
import { scratchFolder } from "../../support/system/scratch";

const ORIGIN = { slug: "main", token: "0123abcd-ef", stack: "shop.prod", clusterId: "c1" };

function archiveOf(context: TestContext, keep: number) {
    const directory = scratchFolder(context);
    const archive = new Archive({ directory, keep }, ORIGIN);
    vi.useFakeTimers({ toFake: ["Date"] });
    context.onTestFinished(() => void vi.useRealTimers());
    return {
        directory,
        archive,
        contents: () => readdirSync(directory).map((name) => readFileSync(join(directory, name), "utf8")),
        save(occasion: "upgrade" | "scheduled", content: string, note?: string) {
            vi.advanceTimersByTime(60_000);
            return archive.save(occasion, Readable.from([Buffer.from(content)]), { warn: expect.unreachable, note });
        },
    };
}

test("the snapshot from before an upgrade outlives its retries", async (context) => {
    const { save, contents } = archiveOf(context, 2);
    await save("upgrade", "earlier upgrade", "3.5.36");
    for (let tries = 1; tries <= 15; tries++) await save("upgrade", `try ${tries}`, "3.6.17");
    expect(contents()).toEqual(["earlier upgrade", "try 1", "try 15"]);

    await save("upgrade", "next", "3.7.4");
    await save("upgrade", "last", "3.7.5");
    expect(contents()).toEqual(["next", "last"]);
});

test("what the timer of a replaced cluster saves neither counts nor is deleted, and names of format 1 count as the oldest", async (context) => {
    const { save, archive, directory } = archiveOf(context, 2);
    const ofReplaced = "main-0123abcd-shop.prod-c0-29990101T000000000Z-scheduled.db";
    const ofFormat1 = "main-0123abcd-29990101T000000000Z-scheduled.db";
    for (const name of [ofReplaced, ofFormat1]) writeFileSync(join(directory, name), "");

    const first = basename(await save("scheduled", ""));
    expect((await archive.list("scheduled")).map(({ name }) => name)).toEqual([first, ofFormat1]);
    const second = basename(await save("scheduled", ""));
    expect(readdirSync(directory)).toEqual([ofReplaced, first, second]);
});
