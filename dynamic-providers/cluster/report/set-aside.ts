import type { SetAside } from "../../../reconciler/act/pruning";

const FOLDERS_SHOWN = 5;

/** Old data takes room on a member's disk, and holds keys that the user may believe to be gone. */
export function setAsideNotice(folders: SetAside[]): string | undefined {
    if (folders.length === 0) return undefined;
    const shown = folders
        .slice(0, FOLDERS_SHOWN)
        .map(({ name, nodeName, at }) => `${name} on ${nodeName}, since ${new Date(at).toISOString().slice(0, 10)}`);
    const rest = folders.length > FOLDERS_SHOWN ? `; and ${folders.length - FOLDERS_SHOWN} more` : "";
    return `Old data is set aside: ${shown.join("; ")}${rest}. To have it deleted, set \`pruneAfter\`.`;
}
