// The one schema of a cluster's arguments: their checks, their normal spelling, and where the stack's state keeps them.
// components/cluster/args.ts documents them.
import * as v from "valibot";
import { MINORS, parseVersion } from "../etcd/releases/versions";
import { adopt } from "./parts/adoption";
import { backup } from "./parts/backup";
import { recover, restore } from "./parts/restore";
import { certificates } from "./parts/certificates";
import {
    flag,
    givenEntries,
    listOf,
    marked,
    must,
    orNull,
    plain,
    readBy,
    spelt,
    type Marked,
    type Schema,
} from "./checks";
import { login, rotatePasswords } from "./parts/login";
import { NODE_NAME, nodeArguments } from "./parts/nodes";
import { parseAge } from "./parts/durations";
import { timeouts } from "./parts/timeouts";

/** An argument that may be an Output and holds no secret. It becomes a field of `OpenArguments`. */
const option = <Value>(schema: Schema<Value>): Marked<Value | undefined, { storedIn: "options" }> =>
    marked({ storedIn: "options" }, orNull(schema));

const { size, platform, replace } = nodeArguments("3 or 5", "members");

export const ARGUMENTS = {
    size,
    version: orNull(spelt(v.unknown(), parseVersion)),
    platform,
    tls: plain(flag),
    settings: orNull(givenEntries),
    timeouts: orNull(timeouts),
    replace,
    forceDelete: plain(
        listOf(
            must<string>(
                (name) => name === "adopted" || (typeof name === "string" && NODE_NAME.test(name)),
                'the name of a node, such as "main-0-x7kq", or "adopted"',
            ),
        ),
    ),
    downgradeTo: option(readBy(minorIn, 'the minor of `version` as text, such as "3.6"')),
    certificates: plain(certificates),
    auth: option(flag),
    login: marked({ storedIn: "options", plain: true }, orNull(login)),
    rotatePasswords: plain(rotatePasswords),
    defragmentAboveMiB: option(
        must<number>((size) => Number.isFinite(size) && Number(size) >= 1, "a number from 1 up, such as 500"),
    ),
    backup: marked({ storedIn: "data", plain: true, secret: true }, backup),
    pruneAfter: option(readBy((age) => parseAge(age, 1), 'a duration above zero with its unit, such as "30d"')),
    restore: marked({ storedIn: "data", plain: true }, restore),
    recover: marked({ storedIn: "data" }, recover),
    // The component reads it, so that no message can quote it.
    reclaim: v.unknown(),
    adopt: marked({ storedIn: "data", plain: true, secret: true }, adopt),
};

function minorIn(given: unknown): string | undefined {
    const minor = /^v?(\d+\.\d+)(\.\d+)?$/.exec(typeof given === "string" ? given.trim() : "")?.[1];
    return MINORS.find((known) => known === minor);
}
