// A machine's claim. We lock the settings folder for it, since a transfer can hold the node's usual lock for hours.
import type { Paths } from "./paths";
import { encoded, valuesOf } from "./scripts";
import type { Session } from "./connection/session";

const lockScript = ({ settings }: Paths): string =>
    `exec 8<${settings}; flock -w 10 8 || { echo "an earlier command still holds its claim" >&2; exit 1; }`;

export async function swapClaim(
    session: Session,
    paths: Paths,
    expected: string | undefined,
    next: string | undefined,
): Promise<boolean> {
    const { claim, settings } = paths;
    const write =
        next === undefined ? `rm -f ${claim}` : `printf %s ${encoded(next)} >${claim}.new; mv ${claim}.new ${claim}`;
    // Check for the folder again after locking, because an erase may have removed it while we waited.
    const output = await session.run(`
        if [ -d ${settings} ]; then ${lockScript(paths)}; fi
        [ -d ${settings} ] || { echo "it has been erased" >&2; exit 1; }
        present=; if [ -e ${claim} ]; then present=$(cat ${claim}); fi
        case $present in ${encoded(expected ?? "")} | ${encoded(next ?? "")}) ${write}; echo swapped=yes ;; esac`);
    return valuesOf(output, "swapped").length > 0;
}

/** The script keeps the lock until it ends, so no new claim can be made before the settings folder is removed. */
export function removeClaimScript(paths: Paths): string {
    return `if [ -d ${paths.settings} ]; then ${lockScript(paths)}; fi; rm -f ${paths.claim} ${paths.claim}.new`;
}
