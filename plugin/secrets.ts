// The engine unwraps secrets for a dynamic provider, and wraps them again in what it returns. A plugin must do both.
import { runtime } from "@pulumi/pulumi";
import type { Properties } from "../dynamic-providers/host/hook-host";
import { isRecord } from "../spec/checks";

const isOpenObject = (value: unknown): value is Properties => isRecord(value) && !runtime.isRpcSecret(value);

const hasSecret = (value: unknown): boolean =>
    typeof value === "object" && value !== null && (runtime.isRpcSecret(value) || Object.values(value).some(hasSecret));

/** By the engine's rule: a value is secret if the one in its place in `given` has a secret anywhere in it. */
export function hiddenAs(given: Properties, result: Properties = {}): Properties {
    const hidden = (source: unknown, value: unknown): unknown => {
        if (isOpenObject(source) && isOpenObject(value)) return hiddenAs(source, value);
        return hasSecret(source) ? { [runtime.specialSigKey]: runtime.specialSecretSig, value } : value;
    };
    return Object.fromEntries(Object.entries(result).map(([key, value]) => [key, hidden(given[key], value)]));
}
