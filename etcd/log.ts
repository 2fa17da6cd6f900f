const LINES_SHOWN = 10;
const LINE_LENGTH = 300;
/** Go prints a stack as pairs of lines: a function, then its file, indented. */
const STACK_LINE = /^(\s|goroutine \d+|created by |[\w./-]+\.[\w.()*[\]]+\(.*\)$|panic\(|$)/;

/** The last lines of an etcd log that a person can use: their times, and no stacks, no repeats, and no JSON. */
export function summarizeLog(log: string): string[] {
    const lastTimes = new Map<string, string | undefined>();
    for (const { time, text } of log
        .split("\n")
        .filter((line) => !STACK_LINE.test(line))
        .map(plain)) {
        // A repeat moves to the end.
        lastTimes.delete(text);
        lastTimes.set(text, time);
    }
    return [...lastTimes]
        .slice(-LINES_SHOWN)
        .map(([text, time]) => (time ? `${time} ${text}` : text).slice(0, LINE_LENGTH));
}

function plain(line: string): { time?: string; text: string } {
    try {
        const { ts, level, msg, error } = JSON.parse(line) as Partial<Record<"ts" | "level" | "msg" | "error", string>>;
        return msg === undefined
            ? { text: line }
            : { time: ts, text: `${level ?? "info"}: ${msg}${error ? `: ${error}` : ""}` };
    } catch {
        return { text: line };
    }
}
