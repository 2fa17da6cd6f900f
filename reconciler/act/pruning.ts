// Deletes data that was set aside, once it is as old as the user allows.
import type { Sighting } from "../observe/observe";

export interface SetAside {
    node: string;
    name: string;
}

export function dueForPruning({ inspections }: Sighting, wanted: string[], afterMs = Infinity): SetAside[] {
    return wanted.flatMap((node) =>
        (inspections.get(node)?.setAside ?? []).flatMap(({ name, at }) =>
            Date.now() - at > afterMs ? { node, name } : [],
        ),
    );
}
