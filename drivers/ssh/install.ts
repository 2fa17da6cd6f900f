// Puts a user, folders, a unit and a release on a machine. None of it starts or disturbs etcd.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path/posix";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { etcdProgram, type Tool } from "../../etcd/releases/programs";
import {
    listOf,
    noteMountsScript,
    noteMoveScript,
    putRecordScript,
    recordOf,
    requireMoveMounted,
    type HomeRecord,
} from "./installed/homes";
import { markNewNodeScript } from "./installed/marks";
import { unitsOf, type Place } from "./installed/node";
import { isIntact, noteChecksumScript } from "./installed/programs";
import { putUnitScript } from "./installed/units";
import type { Homes, Paths } from "./paths";
import { LEAST_FREE_MB } from "./preflight";
import { quote } from "../../base/quote";
import { exclusively, requireMounted, valuesOf } from "./scripts";
import { STALL_MS, type Session } from "./connection/session";
import { GROW_SECONDS, mountScript } from "./volume";

const CHUNK_BYTES = 256 * 1024;
const SET_UP_MS = 3 * 60_000;
const ARCHITECTURES: Partial<Record<string, string>> = { x86_64: "amd64", aarch64: "arm64", arm64: "arm64" };

export interface Installation extends Place {
    version: string;
    mirror?: string;
    /** Of `device`, in GiB. */
    volumeSize?: number;
}

/**
 * Leaves the unit of a node that has a ticket to `repair`, which notes whether its process needs a restart. It makes
 * the `wanted` folders beside the `present` ones, so that a bad one is found before any member leaves.
 * `beforeUnits` is a script that runs once the folders exist. Returns warnings.
 */
export async function install(
    session: Session,
    installation: Installation,
    { present, wanted, beforeUnits }: { present: HomeRecord; wanted: Paths; beforeUnits: string },
): Promise<string[]> {
    const { paths, version, device, volumeSize } = installation;
    const { name, programs, settings, config, unitFile } = paths;
    const program = `${programs}/etcd-${version}`;
    const homes = [...new Set([...listOf(present), ...listOf(wanted)])];
    const output = await session.run(
        exclusively(
            paths,
            `[ -d /run/systemd/system ] || { echo "the machine does not run systemd" >&2; exit 1; }
            ${device ? mountScript(device, volumeSize) : ""}
            ${requireMounted(paths)}
            if [ ! -d ${programs} ] && [ ! -e ${config} ]; then ${homes.map(requireEmptyScript).join("; ")}; fi
            ${requireMoveMounted(present, wanted)}
            ${requireNewHomesFitScript(present, wanted)}
            getent group ${name} >/dev/null || groupadd --system ${name}
            id ${name} >/dev/null 2>&1 || useradd --system --gid ${name} --no-create-home --home-dir / --shell /sbin/nologin ${name}
            (umask 022; mkdir -p ${programs} ${homes.map((home) => quote(dirname(home))).join(" ")})
            install -d -m 750 -g ${name} ${settings}
            [ -e ${unitFile} ] || [ -e ${config} ] || { ${markNewNodeScript(paths)}; }
            ${putRecordScript(paths, recordOf(present, [...present.all, ...listOf(wanted)]))}
            install -d -m 700 -o ${name} -g ${name} ${homes.map(quote).join(" ")}
            if [ ! -s ${settings}/mount ]; then ${noteMountsScript(paths, present)}; fi
            ${noteMoveScript(present, wanted)}
            ${warnOfOneDiskScript(wanted)}
            ${beforeUnits}
            if [ ! -e ${config} ]; then ${unitsOf(installation).map(putUnitScript).join("\n")}; fi
            ${checkProgramScript(program)}`,
        ),
        SET_UP_MS + (device ? GROW_SECONDS * 1000 : 0),
    );
    const [machine] = valuesOf(output, "lacking");
    if (machine !== undefined)
        await upload(session, { lock: paths, program, machine }, releaseOf(session, installation, "etcd"));
    return valuesOf(output, "warning");
}

function requireEmptyScript(home: string): string {
    return `if [ -n "$(ls -A ${quote(home)} 2>/dev/null)" ]; then
        printf '%s holds data that this stack did not put there, and was left as it is. Move it away, or pass another \`dataDir\` or \`walDir\`\\n' ${quote(home)} >&2
        exit 1
    fi`;
}

export function requireNewHomesFitScript(present: HomeRecord, wanted: Homes): string {
    const added = listOf(wanted).filter((home) => !present.all.includes(home));
    return added.map((home) => requireFitScript(home, present)).join("\n");
}

/** For a folder that the data is to move to. It may be a present one under another name, as through a link. */
function requireFitScript(home: string, present: Homes): string {
    const isPresent = listOf(present).map((own) => `[ ${quote(home)} -ef ${quote(own)} ]`);
    const parent = quote(dirname(home));
    return `${isPresent.join(" || ")} || ${requireEmptyScript(home)}
        (umask 022; mkdir -p ${parent}); free=$(($(stat -f -c '%a * %S' ${parent}) / 1048576))
        [ $free -ge ${LEAST_FREE_MB} ] || { printf 'the disk of %s has %s MB free, and etcd needs ${LEAST_FREE_MB} MB to start\\n' ${parent} $free >&2; exit 1; }`;
}

function warnOfOneDiskScript({ home, walHome }: Homes): string {
    if (!walHome) return "";
    return `if [ "$(stat -c %d ${quote(home)})" = "$(stat -c %d ${quote(walHome)})" ]; then
        printf 'warning=%s is on the same file system as the data, so \`walDir\` gains nothing. Check that its disk is mounted.\\n' ${quote(walHome)}
    fi`;
}

export function installEtcdctl(session: Session, installation: Installation): Promise<void> {
    const { paths, version } = installation;
    return provideProgram(
        session,
        paths,
        `${paths.programs}/etcdctl-${version}`,
        releaseOf(session, installation, "etcdctl"),
    );
}

interface ProgramSource {
    /** Returns the program's file for a processor, as Go names it. */
    find: (arch: string) => Promise<string> | string;
    /** For a file that is not the program as it is. */
    read?: (file: string) => Buffer;
}

/** Uploads the program, unless the machine has it intact. `lock` names the lock of whatever owns it. */
export async function provideProgram(
    session: Session,
    lock: Pick<Paths, "name">,
    program: string,
    source: ProgramSource,
): Promise<void> {
    const [machine] = valuesOf(await session.run(checkProgramScript(program)), "lacking");
    if (machine !== undefined) await upload(session, { lock, program, machine }, source);
}

function checkProgramScript(program: string): string {
    return `if ${isIntact(program)}; then chmod 755 ${program}; ${noteChecksumScript(program)}; else echo "lacking=$(uname -m)"; fi`;
}

const releaseOf = ({ pool }: Session, { version, mirror }: Installation, tool: Tool): ProgramSource => ({
    find: (arch) => etcdProgram(version, { os: "linux", arch }, mirror, tool, pool.downloads),
});

/** The program is downloaded and checked here and sent over SSH, so the machine needs no internet access. */
async function upload(
    session: Session,
    { lock, program, machine }: { lock: Pick<Paths, "name">; program: string; machine: string },
    source: ProgramSource,
): Promise<void> {
    const arch = ARCHITECTURES[machine];
    if (!arch) throw new Error(`the machine is ${machine}. Use an amd64 or arm64 one`);
    const file = await source.find(arch);
    const { sha256, gzipped } = await session.pool.share("packed program", file, async () => {
        const bytes = await (source.read ?? readFile)(file);
        return {
            sha256: createHash("sha256").update(bytes).digest("hex"),
            gzipped: await promisify(gzip)(bytes, { level: 1 }),
        };
    });
    const draft = `${program}.new`;
    await session.pipe(`sh -c 'rm -f ${draft}; gzip -dc >${draft}'`, () => Readable.from(chunksOf(gzipped)), STALL_MS);
    const check = `echo "${sha256}  ${draft}" | sha256sum -c --quiet >&2`;
    await session.run(
        exclusively(
            lock,
            `${isIntact(program)} || { ${check}; chmod 755 ${draft}; sync ${draft}; mv ${draft} ${program}; rm -f ${program}.sha256; }
            ${noteChecksumScript(program)}`,
        ),
    );
}

/** One write of the whole would show no progress. */
function* chunksOf(bytes: Buffer): Generator<Buffer> {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
}
