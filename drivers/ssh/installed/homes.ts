// Which folders a node's data is in. The machine keeps the record, because after a change of `dataDir` or `walDir` a
// member stays where it is until its turn comes, which may be several runs later.
import { dirname } from "node:path/posix";
import * as v from "valibot";
import { digestOf, parseJson } from "../../../base/json";
import { quote } from "../../../base/quote";
import type { Homes, Paths } from "../paths";
import { decoded, requireMounted, valuesOf, writeFile } from "../scripts";
import { configOf } from "../ticket";

export interface HomeRecord extends Homes {
    /** Every folder that was ever made for the node. Those that it has left still hold what was set aside there. */
    all: string[];
}

const recordFileOf = ({ settings }: Paths): string => `${settings}/homes.json`;

export const listOf = ({ home, walHome }: Homes): string[] => (walHome ? [home, walHome] : [home]);

export const areSame = (a: Homes, b: Homes): boolean => a.home === b.home && a.walHome === b.walHome;

export const printRecordScript = (paths: Paths): string =>
    `if [ -e ${recordFileOf(paths)} ]; then homes=$(base64 -w0 ${recordFileOf(paths)}); echo "homes=$homes"; fi`;

/**
 * `output` is that of a script with `printRecordScript` in it. If the machine has no record, the folders come from its
 * ticket. A new node has no ticket either, and gets the wanted ones.
 */
export function recordIn(output: string, ticket: string | undefined, wanted: Paths): HomeRecord {
    // These get deleted, so each must have the node's own name.
    const folder = v.pipe(v.string(), v.startsWith("/"), v.endsWith(`/${wanted.name}`));
    const schema = v.object({ home: folder, walHome: v.optional(folder), all: v.array(folder) });
    const stored = parseJson(decoded(valuesOf(output, "homes")[0]));
    if (v.is(schema, stored)) return stored;

    const config = configOf(ticket);
    const [home, walHome] = [config["data-dir"], config["wal-dir"]].map((path) =>
        typeof path === "string" ? dirname(path) : undefined,
    );
    const ofTicket = { home, walHome, all: [] };
    return recordOf(v.is(schema, ofTicket) ? ofTicket : wanted, []);
}

export const recordOf = ({ home, walHome }: Homes, others: string[]): HomeRecord => ({
    home,
    walHome,
    all: [...new Set([...others, ...listOf({ home, walHome })])],
});

export function putRecordScript(paths: Paths, record: HomeRecord): string {
    const [file, text] = [recordFileOf(paths), JSON.stringify(record)];
    return `if [ "$(cat ${file} 2>/dev/null)" != ${quote(text)} ]; then ${writeFile(file, text)}; fi`;
}

/** Notes the mount points that these folders are on, for `requireMounted`. */
export function noteMountsScript({ settings }: Paths, homes: Homes, file = "mount"): string {
    const parents = listOf(homes).map((home) => quote(dirname(home)));
    return `(umask 022; mkdir -p ${parents.join(" ")}); stat -L -c %m ${parents.join(" ")} >${settings}/mount.new; mv ${settings}/mount.new ${settings}/${file}`;
}

const NEXT = "mount.next-";
const nextMountsOf = (wanted: Homes): string => NEXT + digestOf(listOf(wanted));

/** Notes the disks of a move when it is first asked for, since the member's turn may come after a reboot. */
export function noteMoveScript(present: Homes, wanted: Paths): string {
    const forget = `rm -f ${wanted.settings}/${NEXT}*`;
    if (areSame(present, wanted)) return forget;
    const file = nextMountsOf(wanted);
    return `if [ ! -s ${wanted.settings}/${file} ]; then ${forget}; ${noteMountsScript(wanted, wanted, file)}; fi`;
}

/** Without it, the data would move to the disk under an empty mount point, and be hidden by the next mount. */
export const requireMoveMounted = (present: Homes, wanted: Paths): string =>
    areSame(present, wanted) ? ":" : requireMounted(wanted, nextMountsOf(wanted), "is to move to");

/** Makes the wanted folders the node's own. It must have no data in the present ones. */
export function moveHomesScript(present: HomeRecord, wanted: Paths): string {
    if (areSame(present, wanted)) return "";
    return `${requireMoveMounted(present, wanted)}; ${noteMountsScript(wanted, wanted)}
        ${putRecordScript(wanted, recordOf(wanted, present.all))}; ${noteMoveScript(wanted, wanted)}; sync ${wanted.settings}`;
}
