// Files that say which defaults a node has. A node that was installed before a default existed lacks its mark, and goes
// on without that default, even after a restart.
import type { Paths } from "../paths";

const MARKS = ["binds-peer-address", "has-unit-defaults"] as const;

export const markNewNodeScript = ({ settings }: Paths): string =>
    MARKS.map((mark) => `: >${settings}/${mark}`).join("; ");

/** A shell condition. */
export const hasMark = ({ settings }: Paths, mark: (typeof MARKS)[number]): string => `[ -e ${settings}/${mark} ]`;
