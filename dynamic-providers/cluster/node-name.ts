// A node's resources are named after it, so a new name is how every platform is made to declare a new node.
import { randomInt } from "node:crypto";
import type { Json } from "../../spec/node-spec";
import { LETTERS, SUFFIX_LENGTH } from "../../spec/parts/nodes";
import { changed } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";

export interface NodeNameInputs {
    prefix: string;
    /** Everything that decides where the node's data is, or its address. A change means a new node. */
    placement: Json;
    replace: string[];
    /** The name of a node that is reclaimed in place. */
    former?: string;
}

export interface NodeNameState {
    name: string;
    placement: Json;
}

export function randomName(prefix: string): string {
    return `${prefix}-${Array.from({ length: SUFFIX_LENGTH }, () => LETTERS[randomInt(LETTERS.length)]).join("")}`;
}

export const nodeName: Hooks<NodeNameInputs, NodeNameState> = {
    diff(_id, olds, news, run) {
        run.usedNames.add(olds.name);
        const chosen = Array.isArray(news.replace) && news.replace.includes(olds.name);
        const replaces = chosen ? ["replace"] : changed(olds, news, ["placement"]);
        return { changes: replaces.length > 0, replaces };
    },

    create({ prefix, placement, replace, former }, run) {
        let name = former && !run.usedNames.has(former) ? former : randomName(prefix);
        while (replace.includes(name)) name = randomName(prefix);
        return { id: name, state: { name, placement } };
    },
};

/** A name in `replace` that no node has is a typo, or is left from an earlier run. Both would pass in silence. */
export function unknownReplaceWarnings(replace: string[], names: string[]): string[] {
    const nodes = names.length > 0 ? ` The nodes are ${[...new Set(names)].join(", ")}.` : "";
    return replace
        .filter((name) => !names.includes(name))
        .map(
            (name) =>
                `\`replace\` names ${name}, and no node has that name, so nothing is replaced for it.${nodes} ` +
                "Correct the name, or take it out if that node has been replaced already.",
        );
}
