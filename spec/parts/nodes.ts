// `size`, `platform` and `replace`, which a Cluster and a Proxy share.
import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { atMost, between, plain, text, wrong, type Schema } from "../checks";

const MAX_SIZE = LIMITS.nodes;

/** For the random end of a node's name. Without vowels no word is spelt, and without 0, 1 and l nothing is misread. */
export const LETTERS = "bcdfghjkmnpqrstvwxz23456789";
export const SUFFIX_LENGTH = 4;
export const NODE_NAME = new RegExp(`^(.+)-.+-[${LETTERS}]{${SUFFIX_LENGTH}}$`);

interface Nodes {
    size: number;
    platform: { slots?: readonly string[] };
    replace: unknown[];
}

/** The messages suggest `sizes`, and name the `output` that lists the nodes. */
export function nodeArguments(sizes: string, output: string): { [Name in keyof Nodes]: Schema<Nodes[Name]> } {
    const cure = `a list of names from the \`${output}\` output, such as ["main-0-x7kq"]`;
    const platform = v.custom(
        (value) => value instanceof Object && "setUp" in value,
        "is not a platform. Pass the result of a call such as `local()`.",
    ) as Schema<Nodes["platform"]>;
    const replace = atMost(LIMITS.items, v.array(text(NODE_NAME, cure), wrong(cure, Array.isArray)));
    return {
        size: plain(between(1, MAX_SIZE, `a whole number from 1 to ${MAX_SIZE}, such as ${sizes}`)),
        platform: plain(platform),
        replace: plain(replace),
    };
}

export function checkRoom({ size, platform }: Partial<Nodes>): void {
    const room = platform?.slots?.length;
    if (room === 0)
        throw new Error("`platform` has no slots, and so no place for a node. Pass one with at least one slot.");
    if (room !== undefined && (size ?? room) > Math.min(room, MAX_SIZE)) {
        throw new Error(
            `\`size\` comes to ${size ?? room}, and the platform has ${room} hosts. Pass a size of at most ${Math.min(room, MAX_SIZE)}, or more hosts.`,
        );
    }
}
