import { closest } from "fastest-levenshtein";

/** The known name that the user most likely meant. camelCase, snake_case and flag spellings count as near. */
export function nearest(name: string, known: readonly string[]): string {
    const letters = (text: string): string => text.toLowerCase().replace(/^etcd_|[^a-z0-9]/g, "");
    const candidates = known.map(letters);
    return known[candidates.indexOf(closest(letters(name), candidates))] ?? "";
}
