// A random name that a cluster keeps for life. A `check` cannot draw one: it would draw another for the `up` than for
// the preview that saved its plan.
import { randomName } from "../cluster/node-name";
import type { Hooks } from "../host/hooks";

export type TagState = Record<"tag", string>;

export const tag: Hooks<{ prefix: string }, TagState> = {
    diff: () => ({ changes: false }),
    create({ prefix }) {
        const name = randomName(prefix);
        return { id: name, state: { tag: name } };
    },
};
