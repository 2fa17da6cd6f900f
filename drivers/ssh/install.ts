// Puts a user, folders, a unit and a release on a machine. None of it starts or disturbs etcd.
import { dirname } from "node:path/posix";
import { etcdProgram, type Tool } from "../../etcd/releases/programs";
import { quote } from "../../base/quote";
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
import { putUnitScript } from "./installed/units";
import type { Homes, Paths } from "./paths";
import { LEAST_FREE_MB } from "./preflight";
import { exclusively, requireMounted, valuesOf } from "./scripts";
import type { Session } from "./connection/session";
import { GROW_SECONDS, mountScript } from "./volume";
import { type ProgramSource, provideProgram, checkProgramScript, upload } from "./installed/upload";
import { addUserScript } from "./installed/user";

const SET_UP_MS = 3 * 60_000;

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
            ${addUserScript(name)}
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

const releaseOf = ({ pool }: Session, { version, mirror }: Installation, tool: Tool): ProgramSource => ({
    find: (arch) => etcdProgram(version, { os: "linux", arch }, mirror, tool, pool.downloads),
});
