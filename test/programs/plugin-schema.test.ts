import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import schema from "../../plugin/schema.json";
import { spellerFor } from "../../plugin/spelling";
import { marksOf } from "../../spec/checks";
import { ARGUMENTS } from "../../spec/schema";
import { ROOT } from "../support/source-files";

test("plugin/schema.json is what `npm run schema` makes", () => {
    const fresh = execFileSync("tsx", ["tools/plugin/schema.ts"], { cwd: ROOT, encoding: "utf8" });
    expect(readFileSync(join(ROOT, "plugin/schema.json"), "utf8")).toBe(fresh);
});

test("a Cluster has the arguments of spec/, and those that must be plain are so", () => {
    const { hasKeeper, ...inputs } = schema.resources["etcd-cluster:index:Cluster"].inputProperties;
    expect(hasKeeper).toMatchObject({ plain: true, default: false });
    expect(Object.keys(inputs).sort()).toEqual(Object.keys(ARGUMENTS).sort());
    for (const [name, check] of Object.entries(ARGUMENTS))
        if (marksOf(check).plain) expect(inputs[name], name).toMatchObject({ plain: true });
    expect(inputs.reclaim.secret).toBe(true);
});

test.for([
    ["`backup.encryptTo` is wrong", "`backup.encrypt_to` is wrong", "`Backup.EncryptTo` is wrong"],
    ["`hosts[0].hostKey`", "`hosts[0].host_key`", "`Hosts[0].HostKey`"],
    ["Set `auth: true`", "Set `auth=True`", "Set `Auth: true`"],
    [
        "`defragmentAboveMiB`, `restore.from`",
        "`defragment_above_mi_b`, `restore.from_`",
        "`DefragmentAboveMiB`, `Restore.From`",
    ],
    [
        "`podSpec.hostNetwork`, `labels.myKey`",
        "`pod_spec.hostNetwork`, `labels.myKey`",
        "`PodSpec.hostNetwork`, `Labels.myKey`",
    ],
    ["as for `hosts()`", "as for `platform.hosts`", "as for `Platform.Hosts`"],
    ["`pulumi up`, `root`"].flatMap((same) => [same, same, same]),
])("%s is spelt for Python and for Go", ([message, python, go]) => {
    expect(["python", "go"].map((runtime) => spellerFor(runtime, schema as never)(message))).toEqual([python, go]);
});
