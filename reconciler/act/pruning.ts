// Finds data that was set aside, and which of it is as old as the user allows.
import type { Sighting } from "../observe/observe";

export interface SetAside {
    node: string;
    nodeName: string;
    name: string;
    at: number;
}

export function setAsideOn({ inspections, observed }: Sighting, wanted: string[]): SetAside[] {
    return observed.nodes
        .filter(({ id }) => wanted.includes(id))
        .flatMap(({ id, name }) =>
            (inspections.get(id)?.setAside ?? []).map((folder) => ({ ...folder, node: id, nodeName: name })),
        );
}

export const dueForPruning = (folders: SetAside[], afterMs = Infinity): SetAside[] =>
    folders.filter(({ at }) => Date.now() - at > afterMs);
