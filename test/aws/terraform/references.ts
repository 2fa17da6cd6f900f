// The program runs before Terraform does, so a mark stands for each output of an AWS resource.
import type { Properties } from "../../support/aws/cloud";

/** Only lower-case letters and digits, so that a mark is unchanged when it is used as a URL's host. */
const MARK = /ref(\d+)ref/g;

export function mapText(value: Properties, change: (text: string) => string): Properties {
    if (typeof value === "string") return change(value);
    if (Array.isArray(value)) return value.map((item) => mapText(item, change));
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapText(item, change)]));
}

export class References {
    private readonly targets: [address: string, attribute: string][] = [];

    markFor(address: string, attribute: string) {
        const known = this.targets.findIndex((target) => target[0] === address && target[1] === attribute);
        return `ref${known < 0 ? this.targets.push([address, attribute]) - 1 : known}ref`;
    }

    /** Turns the marks into Terraform's expressions, and keeps all other text from being read as one. */
    asExpressions(value: Properties) {
        return mapText(value, (text) =>
            text.replace(/([$%])\{/g, "$1$1{").replace(MARK, (_, index) => `\${${this.targets[index].join(".")}}`),
        );
    }

    /** Turns the marks into what Terraform's state has for them. */
    asValues(value: Properties, values: Record<string, Properties>) {
        return mapText(value, (text) =>
            text.replace(MARK, (_, index) => values[this.targets[index][0]][this.targets[index][1]]),
        );
    }
}
