import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { play } from "./script";

const FOLDER = join(import.meta.dirname, "scripts");

// After a deliberate change to a rule, `vitest -u` rewrites the scripts. Read the difference.
test.for(readdirSync(FOLDER))("%s", async (name) => {
    const file = join(FOLDER, name);
    await expect(await play(readFileSync(file, "utf8"))).toMatchFileSnapshot(file);
});
