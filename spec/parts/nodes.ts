// `size`, `platform` and `replace`, which a Cluster and a Proxy share.
import * as v from "valibot";
import { shown } from "../../base/shown";
import { between, plain, refusing, wrong, type Schema } from "../checks";

const MAX_SIZE = 9;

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
        "is not a platform. Give it what a call such as `local()` returns.",
    ) as Schema<Nodes["platform"]>;
    const replace = refusing(v.array(v.unknown(), wrong(cure)), (names) => {
        const index = names.findIndex((name) => typeof name !== "string" || !NODE_NAME.test(name));
        return index >= 0 && `has ${shown(names[index])}. Give ${cure}.`;
    });
    return {
        size: plain(between(1, MAX_SIZE, `a whole number from 1 to ${MAX_SIZE}, such as ${sizes}`)),
        platform: plain(platform),
        replace: plain(replace),
    };
}

export function checkRoom({ size, platform }: Partial<Nodes>): void {
    const room = platform?.slots?.length;
    if (room === 0) throw new Error("`platform` has no slots, and so no place for a node. Give it at least one.");
    if (room !== undefined && (size ?? room) > Math.min(room, MAX_SIZE)) {
        throw new Error(
            `\`size\` comes to ${size ?? room}, and the platform has ${room} hosts. Give a size of at most ${Math.min(room, MAX_SIZE)}, or more hosts.`,
        );
    }
}
