// The valibot building blocks of every schema of arguments. Valibot's own messages would quote secrets, so each block
// has ours. A message that begins in lower case lacks its subject, and `parse` puts the argument's path before it.
import * as v from "valibot";
import { LIMITS } from "../base/limits";
import { nearest } from "../base/nearest";
import { clipped, shown } from "../base/shown";
import { slipOf } from "./slips";
import { UNKNOWN } from "./unknown";

export type Schema<Value = unknown> = v.GenericSchema<unknown, Value>;

/** Throws the first problem. The result still has UNKNOWN wherever `value` has it, whatever its type says. */
export function parse<Value>(schema: Schema<Value>, value: unknown, path = "", owner = "The platform"): Value {
    const result = v.safeParse(schema, value, { abortEarly: true });
    if (result.success) return result.output;
    const [{ message, path: steps = [] }] = result.issues;
    const parts = steps.map(({ type, key }) => (type === "array" ? `[${String(key)}]` : `.${clipped(String(key))}`));
    const subject = (path + parts.join("")).replace(/^\./, "");
    throw new Error(/^[a-z]/.test(message) ? `${subject ? `\`${subject}\`` : owner} ${message}` : message);
}

export type Marks = {
    /** It decides which resources exist, so it may not be an Output. In a list the items may not either, unless this is "list". */
    plain?: true | "list";
    secret?: true;
    /** The field of the stack's state that holds it. */
    storedIn?: "options" | "data";
};
export type Marked<Value, Own extends Marks> = v.SchemaWithPipe<readonly [Schema<Value>, v.MetadataAction<Value, Own>]>;

export const marked = <Value, const Own extends Marks>(marks: Own, schema: Schema<Value>): Marked<Value, Own> =>
    v.pipe(schema, v.metadata<Value, Own>(marks));
export const plain = <Value>(schema: Schema<Value>): Schema<Value> => marked({ plain: true }, schema);
export const marksOf = (schema: Schema): Marks => v.getMetadata(schema);

const NOT_PLAIN =
    "decides which resources exist, so it cannot be an Output or a Promise. Pass a plain value, such as one from `config.require`.";
const MISSING = "is missing. Pass it.";

/** Accepts a value that is not known yet, unless the schema is marked as plain. */
export function orUnknown<Value>(schema: Schema<Value>): Schema<Value> {
    const { plain } = marksOf(schema);
    return v.lazy((value): Schema<Value> => {
        if (plain && (plain === "list" ? [value] : [value].flat()).includes(UNKNOWN)) return v.never(NOT_PLAIN);
        return value === UNKNOWN ? v.any() : schema;
    });
}
export const optional = <Value>(schema: Schema<Value>): Schema<Value | undefined> => v.optional(orUnknown(schema));
/** Reads null as a value that was left out. */
export const orNull = <Value>(schema: Schema<Value>): Schema<Value | undefined> =>
    spelt(v.nullable(schema), (value) => value ?? undefined);

/** Brings a value that has passed `schema` into its normal spelling. `spell` may throw a whole message. */
export const spelt = <From, To>(schema: Schema<From>, spell: (value: From) => To): Schema<To> =>
    v.pipe(schema, v.transform(spell));

/** Refuses a value that has passed `schema`, if `problemOf` returns a message for it. */
export function refusing<Value>(
    schema: Schema<Value>,
    problemOf: (value: Value) => string | false | undefined,
): Schema<Value> {
    const rule = v.rawCheck<Value>(({ dataset, addIssue }) => {
        const message = dataset.typed && problemOf(dataset.value);
        if (message) addIssue({ message });
    });
    return v.pipe(schema, rule);
}

/** The message for a value that is refused. With `holds`, it names a slip of type or white space that alone is to blame. */
export const wrong = (cure: string, holds?: (value: unknown) => boolean): ((issue: { input: unknown }) => string) => {
    return ({ input }) =>
        (holds && slipOf(input, holds, cure)) ?? `is ${input === "" ? "empty text" : shown(input)}. Pass ${cure}.`;
};
export const must = <Value>(holds: (value: unknown) => boolean, cure: string): Schema<Value> =>
    v.pipe(v.unknown(), v.custom<Value>(holds, wrong(cure, holds)));
/** What `read` makes of the value. Undefined refuses it. */
export const readBy = <Value>(read: (value: unknown) => Value | undefined, cure: string): Schema<Value> =>
    spelt(
        must((value) => read(value) !== undefined, cure),
        (value) => read(value) as Value,
    );

/** Refuses a text, a list or a map that is longer than `most`, before `schema` spends any time on it. */
export function atMost<Value>(most: number, schema: Schema<Value>): Schema<Value> {
    return v.lazy((value): Schema<Value> => {
        const hasLength = typeof value === "string" || Array.isArray(value);
        const length = hasLength ? value.length : isRecord(value) ? Object.keys(value).length : 0;
        const unit = typeof value === "string" ? "characters" : "items";
        return length > most ? v.never(`has ${length} ${unit}. Pass at most ${most}.`) : schema;
    });
}

export const text = (pattern: RegExp, cure: string, most: number = LIMITS.lineCharacters): Schema<string> =>
    atMost(
        most,
        must((value) => typeof value === "string" && pattern.test(value), cure),
    );
/** One line, with no white space at either end. */
export const line = (cure: string): Schema<string> => text(/^(?!\s)\P{Cc}+(?<!\s)$/u, cure);
/** Its message never shows the value. */
export const secretText: Schema<string> = atMost(
    LIMITS.documentCharacters,
    v.string('is not text. Pass text: read a file with "utf8".'),
);
export const flag: Schema<boolean> = must((value) => typeof value === "boolean", "true or false");
export const oneOf = <const Choice extends string>(...choices: Choice[]): Schema<Choice> =>
    must((value) => choices.includes(value as Choice), choices.map((choice) => `"${choice}"`).join(" or "));
export const between = (
    least: number,
    most: number,
    cure = `a whole number from ${least} to ${most}`,
): Schema<number> => must((value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most, cure);

/** Refuses text that contains `part`, which betrays a secret, before a message of `schema` could quote it. */
export const without = <Value>(part: string, message: string, schema: Schema<Value>): Schema<Value> =>
    v.lazy((value) => (typeof value === "string" && value.includes(part) ? v.never(message) : schema));

export const isRecord = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);

type Outputs<Entries extends Record<string, Schema>> = { [Name in keyof Entries]: v.InferOutput<Entries[Name]> };
type Fields<All, Required extends keyof All> = Partial<All> & Pick<All, Required>;

/** An object with no other fields than these. All are optional, except the `required` ones. */
export function fields<Entries extends Record<string, Schema>, Required extends keyof Entries = never>(
    entries: Entries,
    required: Required[] = [],
): Schema<Fields<Outputs<Entries>, Required>> {
    const each = Object.entries(entries).map(([name, schema]): [string, Schema] => [
        name,
        required.includes(name as Required) ? v.nonOptional(optional(schema), MISSING) : optional(schema),
    ]);
    // Unlike `strictObject`, this looks at the names first, so a misspelt field is not reported as missing.
    const schema: Schema = v.pipe(withNames(Object.keys(entries)), v.object(Object.fromEntries(each), MISSING));
    return schema as Schema<Fields<Outputs<Entries>, Required>>;
}

function withNames(known: string[]): Schema<Record<string, unknown>> {
    return refusing(must<Record<string, unknown>>(isRecord, `an object with any of ${known.join(", ")}`), (value) => {
        const stranger = Object.keys(value).find((name) => !known.includes(name));
        return stranger !== undefined && strangerAmong(known, stranger);
    });
}

export function strangerAmong(known: string[], stranger: string): string {
    const meant = nearest(stranger, known);
    const cure = meant ? `Did you mean \`${meant}\`?` : `It takes ${known.map((name) => `\`${name}\``).join(", ")}.`;
    return `has no argument \`${clipped(stranger)}\`. ${cure}`;
}

export function refuseUnknownArguments(owner: string, args: object, known: string[]): void {
    parse(withNames(known), { ...args }, "", owner);
}

export const listOf = <Item>(item: Schema<Item>, most: number = LIMITS.items): Schema<Item[]> =>
    atMost(most, v.array(optional(item), wrong("a list", Array.isArray))) as Schema<Item[]>;

/** Labels, annotations or tags. Valibot's `record` would drop a name such as "constructor". */
export function mapOf<Item>(item: Schema<Item>): Schema<Record<string, Item>> {
    const map = v.lazy((value) => {
        if (!isRecord(value)) return v.never(wrong("an object that maps names to values", isRecord));
        const owned = Object.keys(value).find((name) => name.startsWith("pulumi-etcd-cluster/"));
        if (owned) return v.never(`has "${clipped(owned)}", which the package owns. Remove it.`);
        return v.object(Object.fromEntries(Object.keys(value).map((name) => [name, optional(item)])));
    });
    return atMost(LIMITS.items, map) as Schema<Record<string, Item>>;
}

/** `settings` or `timeouts`, without the entries that are null or undefined. */
export const givenEntries = spelt(must<object>(isRecord, "an object that maps names to values"), (all) =>
    Object.fromEntries<unknown>(Object.entries(all).filter(([, item]) => item !== undefined && item !== null)),
);

/** For a list whose items are used as they are. `listOf` lets an item be undefined. */
export const gaplessList = <Item>(item: Schema<Item>, most?: number): Schema<Item[]> =>
    refusing(listOf(item, most), (all) => {
        const gap = all.findIndex((each: Item | undefined) => each === undefined);
        return gap >= 0 && `has nothing at index ${gap}. Remove that item.`;
    });

/** A list of at least one item, no two of which have the same name. */
export const namedList = <Item extends { name: string }>(item: Schema<Item>, cure: string): Schema<Item[]> =>
    refusing(gaplessList(item), (all) => {
        const seen = new Set<string>();
        const twin = all.find(({ name }) => seen.size === seen.add(name).size);
        if (twin) return `has two called "${clipped(twin.name)}". Rename one of them.`;
        return all.length === 0 && `is empty. Pass ${cure}.`;
    });
