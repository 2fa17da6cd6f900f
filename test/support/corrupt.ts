import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { Bed } from "./bed";
import { until } from "./system/waiting";

/** Changes some text in that member's database, as a bad disk would. */
async function overwrite(bed: Bed, name: string, text: string, damaged: string) {
    const driver = bed.driver(name);
    await driver.stop();
    const file = join(driver.layout.dataDir, "member/snap/db");
    writeFileSync(file, readFileSync(file, "latin1").replaceAll(text, damaged), "latin1");
    await driver.start(bed.defaults.version ?? DEFAULT_VERSION);
    await until("it serves again", () => bed.members(name).catch(() => undefined));
}

/** Writes the key `precious`, and changes its value on that member's disk. */
export async function corruptValue(bed: Bed, name: string) {
    await bed.ask(name, (etcd) => etcd.put("precious").value("the right value").exec());
    await overwrite(bed, name, "the right value", "the wrong value");
    expect(await bed.ask(name, (etcd) => etcd.get("precious").string())).toBe("the wrong value");
}

/** Writes two keys, and gives them one name on that member's disk. */
export async function loseKey(bed: Bed, name: string) {
    for (const key of ["the first twin", "the other twin"]) await bed.put(key, name);
    await overwrite(bed, name, "the other twin", "the first twin");
}

/** Corrupts that member, and has etcd's own check find it. The cluster needs a short `compact-hash-check-time`. */
export async function raiseCorrupt(bed: Bed, name: string) {
    await corruptValue(bed, name);
    await bed.ask("a", async (etcd) => {
        const { header } = await etcd.put("k").value("v").exec();
        await etcd.kv.compact({ revision: header.revision, physical: true });
        await until(
            "etcd raises the alarm",
            async () => (await etcd.maintenance.alarm({ action: "Get" })).alarms.length > 0,
        );
    });
}
