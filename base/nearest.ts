import { closest, distance } from "fastest-levenshtein";

const MAX_EDITS = 3;

/** The known name that the user most likely meant, if one is near. camelCase, snake_case and flag spellings count as near. */
export function nearest(name: string, known: readonly string[]): string | undefined {
    const candidates = known.map(lettersOf);
    const given = lettersOf(name);
    const longest = Math.max(...candidates.map(({ length }) => length));
    if (given.length > longest + MAX_EDITS) return undefined;
    const best = closest(given, candidates);
    const slips = distance(given, best);
    // Two letters that are swapped count as two slips, which a short name would not be allowed.
    const isSwap = slips === 2 && sorted(given) === sorted(best);
    const isNear = isSwap || slips <= Math.min(MAX_EDITS, Math.floor(Math.max(given.length, best.length) / 4));
    return isNear ? known[candidates.indexOf(best)] : undefined;
}

const lettersOf = (text: string): string => text.toLowerCase().replace(/^etcd_|[^a-z0-9]/g, "");
const sorted = (letters: string): string => letters.split("").sort().join("");
