/** Creates the value once, and keeps it on `owner`. JSON and copies of `owner` leave it out. */
export function cachedOn<Value>(owner: object, key: symbol, create: () => Value): Value {
    if (!Object.hasOwn(owner, key)) Object.defineProperty(owner, key, { value: create() });
    return Reflect.get(owner, key) as Value;
}
