// The options of a node's unit. They are in a drop-in that changes only with a restart, and a copy of it is what the
// machine is compared with. So a new default is neither drift nor a reason to restart.
import type { Paths } from "../paths";
import { decoded, valuesOf, writeFile } from "../scripts";
import { unitNameOf } from "./alias";

export type UnitOptions = {
    oomScoreAdjust?: number;
    ioSchedulingClass?: "realtime" | "best-effort";
    ioSchedulingPriority?: number;
    nice?: number;
}

const folderOf = ({ unitFile }: Paths): string => `${unitFile}.d`;
/** systemd applies drop-ins in the order of their names, so the user's own win. */
const fileOf = (paths: Paths): string => `${folderOf(paths)}/00-pulumi-etcd-cluster.conf`;
const copyOf = ({ settings }: Paths): string => `${settings}/drop-in.conf`;

/** A proxy has no `options`. No default needs a privilege without which systemd would refuse to start the unit. */
export function dropInOf(nodeName: string, options: UnitOptions | undefined): string {
    const directives = {
        SyslogIdentifier: unitNameOf(nodeName),
        ...(options && {
            // Not -1000, with which an etcd that has taken all the memory could never be killed.
            OOMScoreAdjust: options.oomScoreAdjust ?? -999,
            IOSchedulingClass: options.ioSchedulingClass ?? "best-effort",
            IOSchedulingPriority: options.ioSchedulingPriority ?? 0,
            Nice: options.nice,
        }),
    };
    const lines = Object.entries(directives).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}\n`));
    return `[Service]\n${lines.join("")}`;
}

export function printDropInScript(paths: Paths): string {
    return `if [ -s ${copyOf(paths)} ]; then
        copy=$(base64 -w0 ${copyOf(paths)}); echo "drop-in=$copy"
        ${isAsCopied(paths)} || echo changed=drop-in
    fi`;
}

const isAsCopied = (paths: Paths): string =>
    `[ "$(cat ${fileOf(paths)} 2>/dev/null)" = "$(cat ${copyOf(paths)})" ]`;

/** `output` is that of a script with `printDropInScript` in it. */
export const dropInIn = (output: string): string | undefined => decoded(valuesOf(output, "drop-in")[0]);

export const faultOfDropIn = (output: string, paths: Paths): string | undefined =>
    valuesOf(output, "changed").includes("drop-in") ? `${fileOf(paths)} is missing or was edited` : undefined;

/** For the node's next start. With no text, it gets no drop-in. */
export function setDropInScript(paths: Paths, text: string | undefined): string {
    if (text === undefined) return `${removeDropInScript(paths)}; systemctl daemon-reload`;
    return `${writeFile(copyOf(paths), text)}\n${restoreDropInScript(paths)}`;
}

export const restoreDropInScript = (paths: Paths): string =>
    `if [ -s ${copyOf(paths)} ] && ! ${isAsCopied(paths)}; then
        install -D -m 644 ${copyOf(paths)} ${fileOf(paths)}; sync ${fileOf(paths)}; systemctl daemon-reload
    fi`;

export const removeDropInScript = (paths: Paths): string =>
    `rm -f ${copyOf(paths)} ${fileOf(paths)}; rmdir ${folderOf(paths)} 2>/dev/null || true`;
