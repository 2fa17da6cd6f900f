// A node's data: its data folder and, if that has a disk of its own, its write-ahead log. The two count only together.
import { dirname } from "node:path/posix";
import { quote } from "../../base/quote";
import { requireSetAside } from "../set-aside";
import type { Paths } from "./paths";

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

/** Prints a log that was set aside under the name of its data folder, since the two are pruned together. */
export const printSetAsideScript = (homes: string[]): string =>
    `ls ${homes.map(quote).join(" ")} 2>/dev/null | sed 's/^wal\\./data./; s/^/file=/' | sort -u`;

export function pruneScript(homes: string[], name: string): string {
    const names = [requireSetAside(name), name.replace(/^data/, "wal")];
    return `rm -rf ${homes.flatMap((home) => names.map((each) => quote(`${home}/${each}`))).join(" ")}`;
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
