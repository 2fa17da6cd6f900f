import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { etcdPidsUnder } from "../support/system/processes";
import { scratchFolder } from "../support/system/scratch";

test("a front end grows, heals and ends a cluster through `reconcile`, with @pulumi/pulumi not loaded", async (context) => {
    const folder = scratchFolder(context);
    const script = join(import.meta.dirname, "../support/stories/plain-front-end.cjs");
    const { stdout } = await promisify(execFile)(process.execPath, [script, folder]);
    const { founded, grown, refused, healed, value, ended, packages } = JSON.parse(stdout);

    expect(founded).toMatchObject({ code: "done", members: [{ name: "a" }] });
    expect(grown).toMatchObject({ code: "done", clusterId: founded.clusterId });
    expect(grown.members.map(({ name }) => name)).toEqual(["a", "b", "c"]);
    expect(refused).toEqual({ ...grown, code: "unasked-downgrade" });
    expect(healed).toMatchObject({ code: "done", clusterId: founded.clusterId });
    expect(healed.members.map(({ id }, index) => id === grown.members[index].id)).toEqual([true, false, true]);
    expect(value).toBe("kept");
    expect(ended.code).toBe("done");
    expect(etcdPidsUnder(folder)).toEqual([]);
    expect(packages).toContain("etcd3");
    expect(packages).not.toContain("@pulumi");
});
