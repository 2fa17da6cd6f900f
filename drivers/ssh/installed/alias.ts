// A second name for a node's unit: its member's. The unit itself is named after the address, which outlives the member.
import { dirname } from "node:path/posix";
import type { Paths } from "../paths";
import { reloadScript } from "./units";

/** A node's name is a DNS label already, but one that was read from a ticket may have been edited. */
export const unitNameOf = (nodeName: string): string => nodeName.replace(/[^\w-]/g, "_").slice(0, 200);

/** Does not disturb the process, and leaves any other unit of that name alone. */
export function putAliasScript(paths: Paths, nodeName: string): string {
    const link = `${dirname(paths.unitFile)}/${unitNameOf(nodeName)}.service`;
    return `if [ ! -e ${link} ] && [ ! -L ${link} ]; then
        ${removeAliasScript(paths)}; ln -s ${paths.unit} ${link}; ${reloadScript(paths)}
    fi`;
}

/**
 * The links that `systemctl enable` makes for a user's own `Alias=` are absolute, so they do not match. `find` would
 * fail if another node's unit were deleted meanwhile.
 */
export const removeAliasScript = ({ unit, unitFile }: Paths): string =>
    `for link in ${dirname(unitFile)}/*.service; do
        if [ -L "$link" ] && [ "$(readlink "$link")" = ${unit} ]; then rm -f "$link"; fi
    done`;
