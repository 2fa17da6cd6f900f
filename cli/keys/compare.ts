// Finds how the keys under a prefix differ from earlier ones.
import type { KeyValue } from "../../etcd/database/records";
import { OWN_PREFIX } from "../../reconciler/stored/records";

const OWN = Buffer.from(OWN_PREFIX);

/** What has happened to a key since then. */
export type Difference =
    | { kind: "deleted"; key: Buffer; then: KeyValue; now?: undefined }
    | { kind: "changed"; key: Buffer; then: KeyValue; now: KeyValue }
    | { kind: "added"; key: Buffer; then?: undefined; now: KeyValue };

export type Comparison = Difference | { kind: "same" };

/** Both must be in order. It leaves out the package's own keys. */
export async function* compare(
    earlier: AsyncIterable<KeyValue>,
    present: AsyncIterable<KeyValue>,
): AsyncGenerator<Comparison> {
    const [thens, nows] = [usersKeys(earlier), usersKeys(present)];
    let [{ value: then }, { value: now }] = [await thens.next(), await nows.next()];
    while (then ?? now) {
        const order = then && now ? then.key.compare(now.key) : then ? -1 : 1;
        if (then && order < 0) yield { kind: "deleted", key: then.key, then };
        else if (now && order > 0) yield { kind: "added", key: now.key, now };
        else if (then && now) {
            const isSame = then.value.equals(now.value) && then.lease === now.lease;
            yield isSame ? { kind: "same" } : { kind: "changed", key: now.key, then, now };
        }
        if (order <= 0) then = (await thens.next()).value;
        if (order >= 0) now = (await nows.next()).value;
    }
}

async function* usersKeys(all: AsyncIterable<KeyValue>): AsyncGenerator<KeyValue, undefined> {
    for await (const one of all) if (!one.key.subarray(0, OWN.length).equals(OWN)) yield one;
}
