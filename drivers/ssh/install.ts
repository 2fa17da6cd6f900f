// Puts a user, folders, a unit and a release on a machine. None of it starts or disturbs etcd.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { etcdProgram, type Tool } from "../../etcd/releases/programs";
import { unitsOf, type Place } from "./installed/node";
import { isIntact, noteChecksumScript } from "./installed/programs";
import { putUnitScript } from "./installed/units";
import { markNewNodeScript } from "./peer-listener";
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

/** Leaves the unit of a node that has a ticket to `repair`, which notes whether its process needs a restart. Returns warnings. */
export async function install(session: Session, installation: Installation): Promise<string[]> {
    const { paths, version, device, volumeSize } = installation;
    const { name, programs, settings, config, unitFile } = paths;
    const [home, program] = [quote(paths.home), `${programs}/etcd-${version}`];
    const output = await session.run(
        exclusively(
            paths,
            `[ -d /run/systemd/system ] || { echo "the machine does not run systemd" >&2; exit 1; }
            ${device ? mountScript(device, volumeSize) : ""}
            ${requireMounted(paths)}
            if [ ! -d ${programs} ] && [ ! -e ${config} ] && [ -n "$(ls -A ${home} 2>/dev/null)" ]; then
                printf '%s holds data that this stack did not put there, and was left as it is. Move it away, or pass another \`dataDir\`\\n' ${home} >&2
                exit 1
            fi
            getent group ${name} >/dev/null || groupadd --system ${name}
            id ${name} >/dev/null 2>&1 || useradd --system --gid ${name} --no-create-home --home-dir / --shell /sbin/nologin ${name}
            (umask 022; mkdir -p ${programs} "$(dirname ${home})")
            install -d -m 750 -g ${name} ${settings}
            [ -e ${unitFile} ] || [ -e ${config} ] || ${markNewNodeScript(paths)}
            install -d -m 700 -o ${name} -g ${name} ${home}
            [ -s ${settings}/mount ] || stat -c %m "$(dirname ${home})" >${settings}/mount
            if [ ! -e ${config} ]; then ${unitsOf(installation).map(putUnitScript).join("\n")}; fi
            ${checkProgramScript(program)}`,
        ),
        SET_UP_MS + (device ? GROW_SECONDS * 1000 : 0),
    );
    const [machine] = valuesOf(output, "lacking");
    if (machine !== undefined) await upload(session, installation, machine, "etcd");
    return valuesOf(output, "warning");
}

export async function installEtcdctl(session: Session, installation: Installation): Promise<void> {
    const program = `${installation.paths.programs}/etcdctl-${installation.version}`;
    const [machine] = valuesOf(await session.run(checkProgramScript(program)), "lacking");
    if (machine !== undefined) await upload(session, installation, machine, "etcdctl");
}

function checkProgramScript(program: string): string {
    return `if ${isIntact(program)}; then chmod 755 ${program}; ${noteChecksumScript(program)}; else echo "lacking=$(uname -m)"; fi`;
}

/** The release is downloaded and checked here and sent over SSH, so the machine needs no internet access. */
async function upload(
    session: Session,
    { paths, version, mirror }: Installation,
    machine: string,
    tool: Tool,
): Promise<void> {
    const arch = ARCHITECTURES[machine];
    if (!arch) throw new Error(`the machine is ${machine}. Use an amd64 or arm64 one`);
    const path = await etcdProgram(version, { os: "linux", arch }, mirror, tool, session.pool.downloads);
    const { gzipped, sha256 } = await session.pool.share("packed program", path, async () => {
        const bytes = await readFile(path);
        return {
            gzipped: await promisify(gzip)(bytes, { level: 1 }),
            sha256: createHash("sha256").update(bytes).digest("hex"),
        };
    });
    const program = `${paths.programs}/${tool}-${version}`;
    const draft = `${program}.new`;
    await session.pipe(`sh -c 'rm -f ${draft}; gzip -dc >${draft}'`, () => Readable.from(chunksOf(gzipped)), STALL_MS);
    const check = `echo "${sha256}  ${draft}" | sha256sum -c --quiet >&2`;
    await session.run(
        exclusively(
            paths,
            `${isIntact(program)} || { ${check}; chmod 755 ${draft}; sync ${draft}; mv ${draft} ${program}; rm -f ${program}.sha256; }
            ${noteChecksumScript(program)}`,
        ),
    );
}

/** One write of the whole would show no progress. */
function* chunksOf(bytes: Buffer): Generator<Buffer> {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
}
