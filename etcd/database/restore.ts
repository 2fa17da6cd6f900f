// Turns a snapshot into the data folder of a new cluster's first member, with etcdutl, on this machine.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { readDatabaseFacts, type DatabaseFacts } from "./facts";
import { messageOf } from "../../base/errors";
import { endAtExit } from "../../base/children";
import { minorOf } from "../../base/versions";
import { summarizeLog } from "../log";
import { etcdProgram, thisMachine } from "../releases/programs";
import { MINORS } from "../releases/versions";

export interface Founder {
    name: string;
    peerUrl: string;
    version: string;
    mirror?: string;
    /** etcd derives the cluster's id from this. */
    token: string;
    /** The highest revision seen on the old cluster. */
    revision: bigint;
}

export type CheckedSnapshot = DatabaseFacts & { path: string };

const DEADLINE_MS = 60 * 60_000;
/** The increase that etcd's documentation recommends. */
const REVISION_MARGIN = 1_000_000_000n;
/** A revision clock that outruns etcd's writes, so it is ahead of any earlier restore, even an unreachable one. */
const CLOCK = { start: Date.UTC(2026, 0), revisionsPerMs: 100n };

/** Throws unless that version of etcd can start on the file. The message is worded to follow the file's name. */
export async function checkSnapshot(path: string, version: string): Promise<CheckedSnapshot> {
    const facts = await readDatabaseFacts(path);
    const minor = minorOf(version);
    const { minor: written = minor } = facts;
    // 3.5 is the oldest that we run, and it starts on the files of every earlier etcd 3.
    const fitting = Math.max(written, 5);
    if (minor === fitting || minor === written + 1) return { ...facts, path };
    const later = fitting < minor ? ", restore, and then upgrade one minor version at a time" : "";
    const cure = MINORS.some((known) => known === `3.${fitting}`)
        ? `Set \`version\` to a 3.${fitting} release${later}`
        : `Upgrade pulumi-etcd-cluster to a release that knows etcd 3.${fitting}`;
    throw new Error(`is from etcd 3.${written}, which ${version} cannot start on. ${cure}`);
}

/** `folder` must not exist. The revision is raised and marked as compacted, so that every watcher has to list again. */
export async function restoreSnapshot(
    { path, revision, hasHash }: CheckedSnapshot,
    folder: string,
    founder: Founder,
): Promise<void> {
    const { name, peerUrl, version, token } = founder;
    const program = await etcdProgram(version, thisMachine(), founder.mirror, "etcdutl");
    const etcdutl = (...args: string[]): Promise<unknown> => {
        const running = promisify(execFile)(program, ["snapshot", ...args], { env: {}, timeout: DEADLINE_MS });
        endAtExit(running.child);
        return running.catch((error: unknown) => {
            const said = summarizeLog((error as { stderr?: string }).stderr ?? "");
            const cause = said.find((line) => /^(Error|panic|fatal)/.test(line)) ?? said.at(-1) ?? messageOf(error);
            throw new Error(
                cause.includes("expected sha256") ? "does not match its hash" : `cannot be restored: ${cause}`,
            );
        });
    };

    // Without a hash, the only way to find damage is to read every page, which `status` does.
    if (!hasHash) await etcdutl("status", path);
    const byClock = BigInt(Date.now() - CLOCK.start) * CLOCK.revisionsPerMs;
    const highest = [founder.revision, byClock].reduce((a, b) => (a > b ? a : b), revision);
    await etcdutl(
        ...["restore", path, `--data-dir=${folder}`, `--name=${name}`, `--skip-hash-check=${String(!hasHash)}`],
        ...[`--initial-cluster=${name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`],
        ...[
            `--initial-cluster-token=${token}`,
            `--bump-revision=${highest - revision + REVISION_MARGIN}`,
            "--mark-compacted",
        ],
    );
}
