const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** The value of a Kubernetes quantity, such as "10Gi". Undefined if it is not one. */
export function bytesOf(quantity: string): number | undefined {
    const [, amount, suffix = ""] = /^((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+$)?)([A-Za-z]*)$/.exec(quantity) ?? [];
    if (amount === undefined) return undefined;
    if (BINARY.includes(suffix)) return Number(amount) * 1024 ** BINARY.indexOf(suffix);
    return DECIMAL.includes(suffix)
        ? Number(amount) * 1000 ** (DECIMAL.indexOf(suffix) - DECIMAL.indexOf(""))
        : undefined;
}
