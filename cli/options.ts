// Reads the values of the command's options.
import { InvalidArgumentError, Option } from "commander";
import { withoutBrackets } from "../base/addresses";
import { LIMITS } from "../base/limits";
import { DUTIES, type KeeperDuty } from "../spec/parts/keeper";
import { MOMENT_CURE, momentOf, type Moment } from "../spec/parts/moment";
import { parseAge } from "../spec/parts/durations";

export const repeated = (one: string, earlier: string[] = []): string[] => [...earlier, one];

export function wholeNumber(given: string): number {
    if (!/^\d{1,9}$/.test(given)) throw new InvalidArgumentError("Pass a whole number, such as 500.");
    return Number(given);
}

/** Its value is in milliseconds. */
export function durationOption(flags: string, summary: string, usual?: string): Option {
    const read = (given: string): number => {
        const milliseconds = parseAge(given, 1000);
        if (milliseconds !== undefined && milliseconds <= LIMITS.timeoutHours * 3600_000) return milliseconds;
        throw new InvalidArgumentError(
            `Pass a duration with its unit, such as 90m or 2d, from 1s to ${LIMITS.timeoutHours}h.`,
        );
    };
    const option = new Option(flags, summary).argParser(read);
    return usual === undefined ? option : option.default(read(usual), usual);
}

export const momentOption = (): Option =>
    new Option("--at <moment>", "a time with its zone, a revision, or latest").argParser((given): Moment => {
        const moment = momentOf(given);
        if (moment === undefined) throw new InvalidArgumentError(`Pass ${MOMENT_CURE}.`);
        return moment;
    });

/** It may be repeated, and each may list several. */
export function dutyList(given: string, earlier: KeeperDuty[] = []): KeeperDuty[] {
    const duties = given.split(",").map((word) => DUTIES.find((duty) => duty === word.trim()));
    if (duties.includes(undefined))
        throw new InvalidArgumentError(`Pass any of ${DUTIES.join(", ")}, with commas between them.`);
    return [...earlier, ...duties.filter((duty) => duty !== undefined)];
}

/** With no host, it is loopback. */
export function listenAddress(given: string): { host: string; port: number } {
    const [, host = "127.0.0.1", port = ""] = /^(?:(\[[\da-f:.]+\]|[\w.-]+):)?(\d{1,5})$/i.exec(given.trim()) ?? [];
    if (Number(port) < 1 || Number(port) > 65535)
        throw new InvalidArgumentError("Pass a port, or a host and a port such as 0.0.0.0:2391.");
    return { host: withoutBrackets(host), port: Number(port) };
}
