// Drivers name a cure by its code. These are the words for it under Pulumi.
import { messageOf } from "../../base/errors";
import { curesOf, type Cure } from "../../drivers/errors";

/** The error's message, with its advice. */
export const explain = (error: unknown): string => messageOf(error) + curesOf(error).map(wordsOf).join("");

/** The rest of the sentence that the error's message begins. */
function wordsOf(cure: Cure): string {
    if (cure.code === "refresh") {
        return cure.instance
            ? `. If ${cure.instance} was terminated, \`pulumi up --refresh\` replaces it`
            : ", and `pulumi up --refresh` makes it again";
    }
    return cure.of === "key"
        ? ", and run `pulumi up` to store it"
        : ". If the kubeconfig is stored with a token that has expired, `pulumi up` stores the present one";
}
