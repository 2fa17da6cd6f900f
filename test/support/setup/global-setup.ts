import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives the run folders of its own, so that it touches nothing of the user's and the download code really runs. */
export default function setUp() {
    if (!process.env.PULUMI_ETCD_TOOLS)
        throw new Error("The tools are not set up. Use `npm test` or `tools/run vitest`.");
    execFileSync("pulumi", ["version"]);
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "etcd-test-")));
    process.env.TEST_FOLDER = folder;
    process.env.XDG_STATE_HOME = join(folder, "state");
    process.env.PULUMI_ETCD_CACHE = join(folder, "releases");
    return () => rmSync(folder, { recursive: true, force: true });
}
