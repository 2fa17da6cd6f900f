// The valibot building blocks of every schema of arguments. Valibot's own messages would quote secrets, so each block
// has ours. A message that begins in lower case lacks its subject, and `parse` puts the argument's path before it.
import * as v from "valibot";
import { nearest } from "../base/nearest";
import { shown } from "../base/shown";
import { UNKNOWN } from "./unknown";

export type Schema<Value = unknown> = v.GenericSchema<unknown, Value>;

/** Throws the first problem. The result still has UNKNOWN wherever `value` has it, whatever its type says. */
export function parse<Value>(schema: Schema<Value>, value: unknown, path = "", owner = "The platform"): Value {
    const result = v.safeParse(schema, value, { abortEarly: true });
    if (result.success) return result.output;
    const [{ message, path: steps = [] }] = result.issues;
    const parts = steps.map(({ type, key }) => (type === "array" ? `[${String(key)}]` : `.${String(key)}`));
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
    "decides which resources exist, so it cannot be an Output or a Promise. Give a plain value, from stack config for instance.";
const MISSING = "is missing. Give it.";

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

export const wrong = (cure: string): ((issue: { input: unknown }) => string) => {
    return ({ input }) => `is ${shown(input)}. Give ${cure}.`;
};
export const must = <Value>(holds: (value: unknown) => boolean, cure: string): Schema<Value> =>
    v.pipe(v.unknown(), v.custom<Value>(holds, wrong(cure)));
/** What `read` makes of the value. Undefined refuses it. */
export const readBy = <Value>(read: (value: unknown) => Value | undefined, cure: string): Schema<Value> =>
    spelt(
        must((value) => read(value) !== undefined, cure),
        (value) => read(value) as Value,
    );

export const text = (pattern: RegExp, cure: string): Schema<string> =>
    must((value) => typeof value === "string" && pattern.test(value), cure);
/** Its message never shows the value. */
export const secretText: Schema<string> = v.string('is not text. Give text: read a file with "utf8".');
export const flag: Schema<boolean> = v.boolean(wrong("true or false"));
export const oneOf = <const Choice extends string>(...choices: Choice[]): Schema<Choice> =>
    v.picklist(choices, wrong(choices.map((choice) => `"${choice}"`).join(" or ")));
export const between = (
    least: number,
    most: number,
    cure = `a whole number from ${least} to ${most}`,
): Schema<number> => must((value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most, cure);

/** Refuses text that contains `part`, which betrays a secret, before a message of `schema` could quote it. */
export const without = <Value>(part: string, message: string, schema: Schema<Value>): Schema<Value> =>
    v.lazy((value) => (typeof value === "string" && value.includes(part) ? v.never(message) : schema));

export const isRecord = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);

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
        return (
            stranger !== undefined && `has no argument \`${stranger}\`. Did you mean \`${nearest(stranger, known)}\`?`
        );
    });
}

export function refuseUnknownArguments(owner: string, args: object, known: string[]): void {
    parse(withNames(known), { ...args }, "", owner);
}

export const listOf = <Item>(item: Schema<Item>): Schema<Item[]> =>
    v.array(optional(item), wrong("a list")) as Schema<Item[]>;

/** Labels, annotations or tags. Valibot's `record` would drop a name such as "constructor". */
export function mapOf<Item>(item: Schema<Item>): Schema<Record<string, Item>> {
    return v.lazy((value) => {
        if (!isRecord(value)) return v.never(wrong("an object that maps names to values"));
        const owned = Object.keys(value).find((name) => name.startsWith("pulumi-etcd-cluster/"));
        if (owned) return v.never(`has "${owned}", which the package owns. Remove it.`);
        return v.object(Object.fromEntries(Object.keys(value).map((name) => [name, optional(item)])));
    }) as Schema<Record<string, Item>>;
}

/** `settings` or `timeouts`, without the entries that are null or undefined. */
export const givenEntries = spelt(must<object>(isRecord, "it an object that maps names to values"), (all) =>
    Object.fromEntries<unknown>(Object.entries(all).filter(([, item]) => item !== undefined && item !== null)),
);

/** A list of at least one item, no two of which have the same name. */
export const namedList = <Item extends { name: string }>(item: Schema<Item>, cure: string): Schema<Item[]> =>
    refusing(listOf(item), (all) => {
        const twin = all.find(({ name }, index) => all.findIndex((other) => other.name === name) < index);
        if (twin) return `has two called "${twin.name}". Give each its own name.`;
        return all.length === 0 && `is empty. Give ${cure}.`;
    });
