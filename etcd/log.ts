const LINES_SHOWN = 10;
const LINE_LENGTH = 300;
/** Go prints a stack as pairs of lines: a function, then its file, indented. */
const STACK_LINE = /^(\s|goroutine \d+|created by |[\w./-]+\.[\w.()*[\]]+\(.*\)$|panic\(|$)/;

/** The last lines of an etcd log that a person can use: no stacks, no repeats, and no JSON. */
export function summarizeLog(log: string): string[] {
    const lines = log
        .split("\n")
        .filter((line) => !STACK_LINE.test(line))
        .map((line) => plain(line).slice(0, LINE_LENGTH));
    return lines.filter((line, index) => lines.lastIndexOf(line) === index).slice(-LINES_SHOWN);
}

function plain(line: string): string {
    try {
        const { level, msg, error } = JSON.parse(line) as Partial<Record<"level" | "msg" | "error", string>>;
        return msg === undefined ? line : `${level ?? "info"}: ${msg}${error ? `: ${error}` : ""}`;
    } catch {
        return line;
    }
}
