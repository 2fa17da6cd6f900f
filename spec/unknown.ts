import { isDeepStrictEqual } from "node:util";

/** What the engine sends, in a preview, in place of a value that it cannot know yet. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** Inputs as `check` and `diff` get them. */
export type Previewed<Inputs> = { [Key in keyof Inputs]: Inputs[Key] | typeof UNKNOWN };

/** The value, if every part of it is known. */
export function known<Value>(value: Value | typeof UNKNOWN): Value | undefined {
    return value === undefined || JSON.stringify(value).includes(UNKNOWN) ? undefined : (value as Value);
}

/** The inputs that differ from the state, or are not known yet. */
export function changed<Key extends string>(
    olds: Partial<Record<Key, unknown>>,
    news: Partial<Record<Key, unknown>>,
    keys: readonly Key[],
): Key[] {
    return keys.filter((key) => !isDeepStrictEqual(olds[key], news[key]));
}
