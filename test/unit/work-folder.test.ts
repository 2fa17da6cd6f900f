import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { WorkFolder } from "../../reconciler/act/work-folder";

test("two runs on one machine leave each other's work folder alone", async () => {
    const runs = [new WorkFolder(), new WorkFolder()];
    const paths = [await runs[0].renew(), await runs[1].renew()];
    await runs[1].remove();
    expect(paths.map(existsSync)).toEqual([true, false]);
    await runs[0].remove();
    expect(existsSync(paths[0])).toBe(false);
});
