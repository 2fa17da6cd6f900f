// Compares what we installed for a node with what is on its machine.
import { quote } from "../../../base/quote";
import { minorOf } from "../../../base/versions";
import { noteIn } from "../../ticket-note";
import type { Paths } from "../paths";
import { valuesOf } from "../scripts";
import { serviceUnit } from "../unit";
import { mountUnit } from "../volume";
import { faultsOfAccess, nodeRules, printAccessScript, putAccessScript } from "./access";
import { faultOfDropIn, printDropInScript, restoreDropInScript } from "./drop-in";
import { listOf } from "./homes";
import { wasEdited } from "./programs";
import { faultOfUnit, printUnitScript, putUnitScript, type Unit } from "./units";

export interface Place {
    paths: Paths;
    /** A dedicated data disk, which is mounted first. */
    device?: string;
}

export interface Finding {
    words: string;
    /** etcd may have started while this fault was present, so it must restart after the repair. */
    needsRestart?: boolean;
    isWrongLink?: boolean;
}

/** A proxy's flags are in its unit. With null they are not known, as when its ticket is damaged. */
export function unitsOf({ paths, device }: Place, proxyFlags?: Record<string, string> | null): Unit[] {
    const mount = device ? [mountUnit(device)] : [];
    const text = proxyFlags === null ? undefined : serviceUnit(paths, mount[0]?.name, proxyFlags);
    return [...mount, { name: paths.unit, text, wantedBy: "multi-user.target" }];
}

/** `$pid` must be that of the unit's process, or 0. */
export function printNodeScript(place: Place): string {
    const { name, programs } = place.paths;
    return `${unitsOf(place).map(printUnitScript).join("\n")}
        id ${name} >/dev/null 2>&1 || echo lacks=user
        ${printDropInScript(place.paths)}
        for home in ${listOf(place.paths).map(quote).join(" ")}; do [ -d "$home" ] || printf 'homeless=%s\\n' "$home"; done
        link=$(readlink ${programs}/etcd || true); program=${programs}/$link
        printf 'link=%s\\nruns=%s\\n' "$link" "$(readlink /proc/$pid/exe 2>/dev/null)"
        if [ ! -s "$program" ]; then echo lacks=program; elif ${wasEdited('"$program"')}; then echo edited=program; fi
        ${printAccessScript(nodeRules(place.paths))}`;
}

/** `output` is that of a script with `printNodeScript` in it. */
export function findingsIn(output: string, { paths }: Place, units: Unit[], ticket: string): Finding[] {
    const lacks = valuesOf(output, "lacks");
    const dropIn = faultOfDropIn(output, paths);
    return [
        ...units.flatMap((unit) => {
            const fault = faultOfUnit(output, unit);
            const isOwn = unit.name === paths.unit;
            const subject = isOwn ? "its unit" : "the unit that mounts its volume";
            return fault ? { words: `${subject} ${fault}`, needsRestart: isOwn && fault === "was edited" } : [];
        }),
        ...(dropIn ? [{ words: dropIn, needsRestart: true }] : []),
        ...programFindings(output, paths, noteIn(ticket).version),
        // A new user may get another id than the process has.
        ...(lacks.includes("user") ? [{ words: `its user ${paths.name} is missing`, needsRestart: true }] : []),
        ...valuesOf(output, "homeless").map((home) => ({ words: `its folder ${home} is missing` })),
        ...faultsOfAccess(output, nodeRules(paths)).map((words) => ({ words })),
    ];
}

function programFindings(output: string, { programs }: Paths, version: string | undefined): Finding[] {
    if (version === undefined) return [];
    const [[link = ""], [runs]] = [valuesOf(output, "link"), valuesOf(output, "runs")];
    const program = `${programs}/etcd-${version}`;
    // Linux adds this word once the file that a process was started from has been replaced.
    const runsOriginal = runs === `${program} (deleted)`;
    if (link !== `etcd-${version}`) {
        // A later minor may have converted the data, which ours could then not open. The run stops at such a member.
        const [linked] = /\d+\.\d+\.\d+$/.exec(link) ?? [];
        if (linked && minorOf(linked) > minorOf(version)) return [];
        const needsRestart = runs !== program && !runsOriginal;
        return [{ words: `${programs}/etcd does not link to etcd ${version}`, needsRestart, isWrongLink: true }];
    }
    if (valuesOf(output, "lacks").includes("program")) return [{ words: `its program ${program} is missing` }];
    if (valuesOf(output, "edited").length === 0) return [];
    return [{ words: `its program ${program} was changed`, needsRestart: !runsOriginal }];
}

/** Puts back all that `install` does not. */
export function putNodeScript({ paths }: Place, units: Unit[]): string {
    return [...units.map(putUnitScript), restoreDropInScript(paths), putAccessScript(nodeRules(paths))].join("\n");
}

export const linkProgramScript = ({ programs }: Paths, version: string): string =>
    `ln -sfn etcd-${version} ${programs}/etcd`;
