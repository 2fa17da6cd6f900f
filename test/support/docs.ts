import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./stack";

/** A page's code blocks. One that is a whole file names it in its first line. */
export function blocksOf(page: string) {
    return [...readFileSync(join(ROOT, page), "utf8").matchAll(/```(\w*)\n([^]*?)```/g)].map(([, language, code]) => ({
        language,
        code,
        file: /^\/\/ (\S+\.js)\n/.exec(code)?.[1],
    }));
}
