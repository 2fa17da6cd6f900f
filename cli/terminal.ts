// All that the command prints or asks. Results go to stdout. Plans, questions, progress and errors go to stderr.
import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters, styleText } from "node:util";
import wrapAnsi from "wrap-ansi";
import { Exit, EXIT } from "./exit";

export type Colour = "green" | "yellow" | "red" | "bold";
export type Paint = (colour: Colour, text: string) => string;
/** A text for a person, and the same for `--json`. */
export interface Result {
    text: (paint: Paint) => string;
    json: unknown;
}

const CLEAR_LINE = "\r\x1b[K";
const CLEAR_SCREEN = "\x1b[H\x1b[J";
/** Where lines cannot be redrawn, a count is printed only this often. */
const COUNT_EVERY_MS = 5000;

export class Terminal {
    private hasProgressLine = false;
    private countedAt = performance.now();

    constructor(private readonly flags: { json?: boolean; yes?: boolean }) {}

    /** With `isFrame`, a terminal shows it in place of the last, and JSON takes one line. */
    show({ text, json }: Result, isFrame = false): void {
        const { stdout } = process;
        this.endProgress();
        if (this.flags.json) stdout.write(`${JSON.stringify(json, undefined, isFrame ? 0 : 2)}\n`);
        else stdout.write(`${isFrame && stdout.isTTY ? CLEAR_SCREEN : ""}${fitted(text(painterOf(stdout)), stdout)}\n`);
    }

    say(text: string): void {
        this.endProgress();
        process.stderr.write(`${fitted(text, process.stderr)}\n`);
    }

    fail(message: string): void {
        const [, code] = /^\[([a-z-]+)\] /.exec(message) ?? [];
        if (this.flags.json) this.show({ text: () => "", json: { error: { code, message } } });
        else this.say(`${painterOf(process.stderr)("red", "error:")} ${message}`);
    }

    /** Passes on what another program prints. */
    readonly relay = (text: string): void => {
        this.endProgress();
        (this.flags.json ? process.stderr : process.stdout).write(text);
    };

    /** On a terminal, each line replaces the last. */
    progress(line: string): void {
        const { stderr } = process;
        stderr.write(stderr.isTTY ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`);
        this.hasProgressLine = stderr.isTTY;
    }

    /** Progress that changes many times a second. */
    count(line: string): void {
        if (performance.now() - this.countedAt < (process.stderr.isTTY ? 100 : COUNT_EVERY_MS)) return;
        this.countedAt = performance.now();
        this.progress(line);
    }

    /** Shows the plan, and throws unless the user agrees to it. */
    async confirm(plan: string): Promise<void> {
        this.say(plan);
        if (this.flags.yes) return;
        if (!process.stdin.isTTY)
            throw new Exit(
                EXIT.declined,
                "Nothing was changed, since there is no terminal to ask on. Pass --yes to go on.",
            );
        const prompt = createInterface({ input: process.stdin, output: process.stderr });
        const closed = new Promise<string>((resolve) => {
            prompt.once("close", () => {
                resolve("");
            });
        });
        const answer = await Promise.race([prompt.question("Go on? [y/N] ").catch(() => ""), closed]);
        prompt.close();
        if (!/^y(es)?$/i.test(answer.trim())) throw new Exit(EXIT.declined, "Nothing was changed.");
    }

    private endProgress(): void {
        if (this.hasProgressLine) process.stderr.write(CLEAR_LINE);
        this.hasProgressLine = false;
    }
}

function painterOf(stream: NodeJS.WriteStream): Paint {
    return (colour, text) => (stream.isTTY && stream.hasColors() ? styleText(colour, text, { stream }) : text);
}

/** A space that wrapping does not break at. */
const TIE = "\u00a0";

/**
 * On a terminal, breaks long lines between words, but not inside a command in backticks. The rest of a line is
 * indented as far as its text, or as its tab if it has one.
 */
function fitted(text: string, { isTTY, columns }: NodeJS.WriteStream): string {
    if (!isTTY || !columns) return text.replaceAll("\t", " ");
    const fit = (line: string): string => {
        const [lead = ""] = /^[^\t]{0,20}\t|^ *(\d+\. |- )?/.exec(line) ?? [];
        const indent = stripVTControlCharacters(lead).length;
        const tied = line.slice(lead.length).replace(/`[^`]{1,60}`/g, (command) => command.replaceAll(" ", TIE));
        const rest = wrapAnsi(tied, Math.max(20, columns - indent)).replaceAll(TIE, " ");
        return lead.replace("\t", " ") + rest.replaceAll("\n", `\n${" ".repeat(indent)}`);
    };
    return text.split("\n").map(fit).join("\n");
}
