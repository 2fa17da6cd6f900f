// A node's data: its data folder and, if that has a disk of its own, its write-ahead log. The two count only together.
import { dirname } from "node:path/posix";
import { quote } from "../../base/quote";
import type { NodeState } from "../driver";
import { requireSetAside, setAsideAmong } from "../set-aside";
import type { Paths } from "./paths";
import { valuesOf } from "./scripts";

export const seedOf = ({ data }: Paths): string => quote(`${data}.seed`);

/** A shell condition. If the folder exists but cannot be read, the script fails, since that does not prove data loss. */
const holds = (folder: string, pattern: string): string =>
    `{ files=$(ls ${quote(folder)} 2>&1) || case $files in *"No such file"*) files= ;; *) echo "$files" >&2; exit 1 ;; esac; echo "$files" | grep -q '${pattern}'; }`;

/** A shell condition. A log on its own disk can outlive the database, and does not hold all that the database did. */
export function hasData({ data, wal, database }: Paths): string {
    const hasLog = holds(wal ?? `${data}/member/wal`, "\\.wal$");
    return wal ? `{ ${hasLog} && ${holds(dirname(database), "^db$")}; }` : hasLog;
}

/** Even with no write-ahead log, the database may be the only copy of the keys. `rmdir` removes only an empty folder. */
export function setAsideScript({ data, wal }: Paths): string {
    const moves = [...(wal ? [wal] : []), data]
        .map(quote)
        .map(
            (it) =>
                `if [ -e ${it} ] && ! rmdir ${it} 2>/dev/null; then mv ${it} ${it}.set-aside-$now; sync -f ${it}.set-aside-$now; fi`,
        );
    return `now=$(date +%s%N); ${moves.join("; ")}`;
}

/** Leaves out a name with a line break, whose second line would be read as another fact. */
export const printSetAsideScript = (homes: string[]): string =>
    `for path in ${homes.map((home) => `${quote(home)}/*`).join(" ")}; do
        case \${path##*/} in *[!a-z0-9.-]*) ;; *) echo "file=\${path##*/}" ;; esac
    done`;

/** `output` is that of `printSetAsideScript`. A log counts under the name of its data folder, since the two are pruned together. */
export const setAsideIn = (output: string): NonNullable<NodeState["setAside"]> =>
    setAsideAmong([...new Set(valuesOf(output, "file").map((name) => name.replace(/^wal\./, "data.")))]);

export function pruneScript(homes: string[], name: string): string {
    const names = [requireSetAside(name), name.replace(/^data/, "wal")];
    return `rm -rf ${homes.flatMap((home) => names.map((each) => quote(`${home}/${each}`))).join(" ")}`;
}

const otherSeedsOf = ({ home }: Paths, homes: string[]): string[] =>
    homes.filter((other) => other !== home).map((other) => `${other}/data.seed`);

/** A seed that was planted for another `dataDir` must not be taken for the next one. */
export const dropOtherSeedsScript = (paths: Paths, homes: string[]): string =>
    `rm -rf ${otherSeedsOf(paths, homes).map(quote).join(" ")}`;

/** Fetches a seed that was planted before `dataDir` changed. Each seed is whole at every moment, or is not there. */
export function gatherSeedScript(paths: Paths, homes: string[]): string {
    const [seed, draft] = [seedOf(paths), quote(`${paths.data}.draft`)];
    const gather = (other: string): string => {
        const [from, gone] = [quote(other), quote(`${other}.gone`)];
        return `if [ -d ${from} ] && [ ! ${from} -ef ${seed} ]; then
            if [ ! -d ${seed} ]; then rm -rf ${draft}; cp -a ${from} ${draft}; sync -f ${draft}; mv -T ${draft} ${seed}; sync -f ${seed}; fi
            rm -rf ${gone}; mv -T ${from} ${gone}; sync -f ${gone}; rm -rf ${gone}
        fi`;
    };
    return otherSeedsOf(paths, homes).map(gather).join("\n");
}

/**
 * Puts the seed in the place of the data, which must have been set aside. The seed keeps its own log until it has
 * moved, so an attempt that was cut short can start again from the beginning.
 */
export function takeSeedScript(paths: Paths): string {
    const [seed, data] = [seedOf(paths), quote(paths.data)];
    const move = `mv -T ${seed} ${data}; sync -f ${data}`;
    if (!paths.wal) return move;
    const [wal, draft] = [quote(paths.wal), quote(`${paths.wal}.draft`)];
    return `rm -rf ${draft}; cp -a ${seed}/member/wal ${draft}; sync -f ${draft}; mv -T ${draft} ${wal}; sync -f ${wal}
        ${move}; rm -rf ${data}/member/wal`;
}
