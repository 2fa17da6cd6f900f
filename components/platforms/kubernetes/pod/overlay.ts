import { isRecord } from "../../../../spec/checks";

/** What tells the items of a list apart, as in Kubernetes' own merges. A mount's `name` is its volume's, which can repeat. */
const keyOf = (item: unknown): unknown => (isRecord(item) ? (item.mountPath ?? item.name) : undefined);

/** Kubernetes takes only one field of each group. */
const ALTERNATIVES = [
    ["value", "valueFrom"],
    ["httpGet", "exec", "grpc", "tcpSocket"],
];

/** Objects are merged, and so are lists of named items. Any other value of `changes` takes the place of ours. */
export function overlay(ours: unknown, changes: unknown): unknown {
    if (isRecord(ours) && isRecord(changes)) {
        const chosen = ALTERNATIVES.filter((group) => group.some((name) => changes[name] !== undefined)).flat();
        const names = Object.keys({ ...ours, ...changes }).filter((name) => name in changes || !chosen.includes(name));
        return Object.fromEntries(names.map((name) => [name, overlay(ours[name], changes[name])]));
    }
    if (!Array.isArray(ours) || !Array.isArray(changes)) return changes ?? ours;
    const [before, given] = [ours as unknown[], changes as unknown[]];
    if (before.some((item) => keyOf(item) === undefined)) return given;
    const twinIn = (list: unknown[], item: unknown): unknown => list.find((other) => keyOf(other) === keyOf(item));
    return [
        ...before.map((item) => overlay(item, twinIn(given, item))),
        ...given.filter((item) => twinIn(before, item) === undefined),
    ];
}
