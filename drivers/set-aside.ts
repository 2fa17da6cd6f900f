// The names of data folders that were set aside. They end in the time: milliseconds on local(), nanoseconds on machines.
import { shown } from "../base/shown";
import type { NodeState } from "./driver";

const NAME = /^data\.set-aside-(\d+)$/;
const MILLISECOND_DIGITS = 13;

/** Oldest first. */
export function setAsideAmong(files: string[]): NonNullable<NodeState["setAside"]> {
    const folders = files.flatMap((name) => {
        const [, time] = NAME.exec(name) ?? [];
        return time ? [{ name, at: Number(time.padEnd(MILLISECOND_DIGITS, "0").slice(0, MILLISECOND_DIGITS)) }] : [];
    });
    return folders.sort((a, b) => a.at - b.at);
}

export function requireSetAside(name: string): string {
    if (NAME.test(name)) return name;
    throw new Error(`${shown(name)} is not the name of a data folder that was set aside`);
}
