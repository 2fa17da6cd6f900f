import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { Bed } from "./bed";
import { until } from "./system/waiting";

/** Writes the key `precious`, and changes its value on that member's disk, as a bad disk would. */
export async function corruptValue(bed: Bed, name: string) {
    const driver = bed.driver(name);
    await bed.ask(name, (etcd) => etcd.put("precious").value("the right value").exec());
    await driver.stop();
    const file = join(driver.layout.dataDir, "member/snap/db");
    writeFileSync(file, readFileSync(file, "latin1").replaceAll("the right value", "the wrong value"), "latin1");
    await driver.start(bed.defaults.version ?? DEFAULT_VERSION);
    const read = () => bed.ask(name, (etcd) => etcd.get("precious").string());
    expect(await until("it serves again", () => read().catch(() => undefined))).toBe("the wrong value");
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
