// The public age keys that a backup is encrypted to. No message quotes them, since a private key is an easy slip.
import * as v from "valibot";
import { LIMITS } from "../../base/limits";
import { atMost, refusing, spelt, type Schema } from "../checks";
import { UNKNOWN } from "../unknown";

export const RECIPIENT_CURE = "Pass the public key that `age-keygen` prints, which begins with age1.";

/** One, a list, or the text of a file that `age -R` takes. Their checksums are checked later, by the library. */
export const recipients: Schema<string[]> = spelt(
    refusing(atMost(LIMITS.documentCharacters, v.unknown()), (given) => {
        const items = [given].flat();
        if (items.some((item) => typeof item !== "string")) return `is not text, or a list of texts. ${RECIPIENT_CURE}`;
        const words = wordsIn(given);
        if (words.some((word) => /AGE-SECRET-KEY/i.test(word)))
            return `holds a private key, which belongs neither in a program nor on a node. ${RECIPIENT_CURE}`;
        if (words.some((word) => word.startsWith("ssh-"))) return `holds an SSH key. ${RECIPIENT_CURE}`;
        if (words.length === 0) return `is empty. ${RECIPIENT_CURE}`;
        if (words.length > LIMITS.recipients)
            return `has ${words.length} recipients. Pass at most ${LIMITS.recipients}.`;
        const isOther = (word: string): boolean => word !== UNKNOWN && !/^age1[a-z\d]{58,}$/.test(word);
        return words.some(isOther) && `holds something that is not an age recipient. ${RECIPIENT_CURE}`;
    }),
    wordsIn,
);

function wordsIn(given: unknown): string[] {
    const text = [given]
        .flat()
        .join("\n")
        .replace(/^\s*#.*/gm, "");
    return [...new Set(text.split(/[\s,]+/).filter(Boolean))];
}
