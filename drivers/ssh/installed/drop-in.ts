// The options of a node's unit. They are in a drop-in that changes only with a restart, and a copy of it is what the
// machine is compared with. So a change of the options is never taken for drift.
import type { Paths } from "../paths";
import { decoded, encoded, valuesOf, writeFile } from "../scripts";
import { unitNameOf } from "./alias";
import { hasMark } from "./marks";
import { reloadScript } from "./units";

export type UnitOptions = Partial<Record<"oomScoreAdjust" | "ioSchedulingPriority" | "nice", number>> & {
    ioSchedulingClass?: "realtime" | "best-effort";
};

/** None needs a privilege without which systemd would refuse to start the unit. */
const DEFAULTS: UnitOptions = {
    // Not -1000, with which an etcd that has taken all the memory could never be killed.
    oomScoreAdjust: -999,
    ioSchedulingClass: "best-effort",
    ioSchedulingPriority: 0,
};

const folderOf = ({ unitFile }: Paths): string => `${unitFile}.d`;
/** systemd applies drop-ins in the order of their names, so the user's own win. */
const fileOf = (paths: Paths): string => `${folderOf(paths)}/00-pulumi-etcd-cluster.conf`;
const copyOf = ({ settings }: Paths): string => `${settings}/drop-in.conf`;

/** A shell condition. */
const isAsCopied = (paths: Paths): string => `[ "$(cat ${fileOf(paths)} 2>/dev/null)" = "$(cat ${copyOf(paths)})" ]`;

function textOf(options: UnitOptions, defaults: UnitOptions = {}, identifier?: string): string | undefined {
    const directives = {
        SyslogIdentifier: identifier,
        OOMScoreAdjust: options.oomScoreAdjust ?? defaults.oomScoreAdjust,
        IOSchedulingClass: options.ioSchedulingClass ?? defaults.ioSchedulingClass,
        IOSchedulingPriority: options.ioSchedulingPriority ?? defaults.ioSchedulingPriority,
        Nice: options.nice,
    };
    const lines = Object.entries(directives).filter(([, value]) => value !== undefined);
    return lines.length > 0 ? `[Service]\n${lines.map((line) => `${line.join("=")}\n`).join("")}` : undefined;
}

/** Writes the drop-in that the spec asks for. A proxy has no `options`, and gets no defaults for them. */
export function putDropInScript(paths: Paths, nodeName: string, options: UnitOptions | undefined): string {
    const withDefaults = textOf(options ?? {}, options && DEFAULTS, unitNameOf(nodeName));
    return `if ${hasMark(paths, "has-unit-defaults")}; then ${setDropInScript(paths, withDefaults)}
        else ${setDropInScript(paths, textOf(options ?? {}))}; fi`;
}

/** For the node's next start. With no text, it gets no drop-in. */
export function setDropInScript(paths: Paths, text: string | undefined): string {
    const copy = copyOf(paths);
    if (text === undefined) return `if [ -e ${copy} ]; then ${removeDropInScript(paths)}; ${reloadScript(paths)}; fi`;
    return `if [ "$(base64 -w0 ${copy} 2>/dev/null)" != ${encoded(text)} ]; then ${writeFile(copy, text)}; fi
        ${restoreDropInScript(paths)}`;
}

export const restoreDropInScript = (paths: Paths): string =>
    `if [ -s ${copyOf(paths)} ] && ! ${isAsCopied(paths)}; then
        install -D -m 644 ${copyOf(paths)} ${fileOf(paths)}; sync ${fileOf(paths)}; ${reloadScript(paths)}
    fi`;

export const removeDropInScript = (paths: Paths): string =>
    `rm -f ${fileOf(paths)} ${copyOf(paths)}; rmdir ${folderOf(paths)} 2>/dev/null || true`;

export function printDropInScript(paths: Paths): string {
    return `if [ -s ${copyOf(paths)} ]; then
        copy=$(base64 -w0 ${copyOf(paths)}); echo "drop-in=$copy"
        ${isAsCopied(paths)} || echo changed=drop-in
    fi`;
}

/** `output` is that of a script with `printDropInScript` in it. */
export const dropInIn = (output: string): string | undefined => decoded(valuesOf(output, "drop-in")[0]);

export const faultOfDropIn = (output: string, paths: Paths): string | undefined =>
    valuesOf(output, "changed").includes("drop-in") ? `${fileOf(paths)} is missing or was edited` : undefined;
