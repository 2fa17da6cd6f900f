// Numbers and tables, short enough for 80 columns.
import { stripVTControlCharacters } from "node:util";
import { escaped } from "../base/shown";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function bytes(count: number): string {
    const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10));
    const value = count / 1024 ** power;
    return `${value < 10 ? Number(value.toFixed(1)) : Math.round(value)} ${UNITS[power] ?? ""}`;
}

/** Such as "5 min" or "3 days". */
export function span(milliseconds: number): string {
    const minutes = Math.abs(milliseconds) / 60_000;
    if (minutes < 2) return `${Math.round(minutes * 60)} s`;
    if (minutes < 120) return `${Math.round(minutes)} min`;
    return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / (24 * 60))} days`;
}

/** Such as "in 3 days" or "5 min ago". */
export function fromNow(time: string): string {
    const ahead = Date.parse(time) - Date.now();
    return ahead > 0 ? `in ${span(ahead)}` : `${span(ahead)} ago`;
}

/** Lines up the columns. One that is empty below the first row is left out. */
export function table(rows: string[][]): string[] {
    const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;
    const columns = (rows[0] ?? []).flatMap((_, column) =>
        rows.slice(1).some((row) => row[column])
            ? { column, width: Math.max(...rows.map((row) => widthOf(row[column]))) }
            : [],
    );
    const lineOf = (row: string[]): string[] =>
        columns.map(({ column, width }) => (row[column] ?? "") + " ".repeat(width - widthOf(row[column])));
    return rows.map((row) => lineOf(row).join("  ").trimEnd());
}

/** A key may hold any bytes, such as ones that a terminal would obey. */
export const shownKey = (key: Buffer): string => key.toString().replace(/\p{C}/gu, escaped);
