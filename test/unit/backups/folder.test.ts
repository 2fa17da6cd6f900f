import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FolderStore } from "../../../backups/folder";
import { scratchFolder } from "../../support/system/scratch";

test("listing a folder writes nothing, so backups can be read from a read-only mount", async (context) => {
    const folder = join(scratchFolder(context), "backups");
    const store = new FolderStore(folder);
    expect([await store.list(""), existsSync(folder)]).toEqual([[], false]);
    await store.put("a.db", [Buffer.from("a")]);
    expect(await store.list("")).toEqual(["a.db"]);
});
