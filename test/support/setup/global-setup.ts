import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { quote } from "../../../base/quote";

const TOOLS = ["etcd", "etcdctl", "etcdutl", "pulumi", "go", "ssh-keygen", "openssl", "ps", "tar", "curl"];

/** Gives the run folders of its own, so that it touches nothing of the user's. */
export default function setUp() {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "etcd-test-")));
    process.env.TEST_FOLDER = folder;
    process.env.XDG_STATE_HOME = join(folder, "state");
    process.env.PULUMI_ETCD_CACHE = join(folder, "releases");
    const tools = process.env.PULUMI_ETCD_TOOLS;
    if (tools && existsSync(tools)) fillCache(tools, join(folder, "ready-releases"));
    // macOS has no /proc, so there every test's clean-up calls ps.
    for (const tool of TOOLS.filter((tool) => tool !== "ps" || process.platform === "linux"))
        writeScript(
            join(folder, "no-tools"),
            tool,
            `echo "A test that needs ${tool} belongs in test/programs." >&2; exit 127`,
        );
    return () => rmSync(folder, { recursive: true, force: true });
}

/**
 * The cache that `ready-releases.ts` chooses. Each etcd in it runs on one thread: dozens of members share two cores,
 * and Go's scheduler would spend much of them waking idle threads.
 */
function fillCache(tools: string, cache: string) {
    const target = `${process.platform}-${process.arch.replace("x64", "amd64")}`;
    for (const name of readdirSync(tools).filter((name) => name.startsWith("etcd-"))) {
        const folder = join(cache, `${name.replace("-", "-v")}-${target}`);
        for (const tool of ["etcd", "etcdutl", "etcdctl"])
            writeScript(folder, tool, `GOMAXPROCS=1 GOGC=300 exec ${quote(join(tools, name, tool))} "$@"`);
    }
}

function writeScript(folder: string, name: string, line: string) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
}
