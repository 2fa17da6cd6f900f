// The checks of a Keeper's arguments. components/keepers/args.ts documents them.
import { isIP } from "node:net";
import { LIMITS } from "../../base/limits";
import { between, fields, flag, must, plain, readBy, text } from "../checks";
import { MIRROR } from "./paths";
import { parseAge } from "./timeouts";

export const DUTIES = ["start", "rejoin", "rebuild", "renew", "defragment"] as const;
export type KeeperDuty = (typeof DUTIES)[number];

/** What a keeper's journal and metrics count. A rebuild and a move count as `rejoin`. */
export const REPAIRS = ["start", "rejoin", "renew", "defragment"] as const;
export type RepairKind = (typeof REPAIRS)[number];

const SOONEST_MOVE_MS = 10_000;

export const KEEPER_CHECKS = {
    duties: plain(fields(Object.fromEntries(DUTIES.map((duty) => [duty, plain(flag)])))),
    paused: flag,
    moveAfter: plain(
        readBy(
            (given) => parseAge(given, SOONEST_MOVE_MS),
            'a duration of at least "10s" with its unit, such as "15m"',
        ),
    ),
    slot: plain(between(0, LIMITS.nodes - 1)),
    metricsHost: must<string>(
        (host) => typeof host === "string" && isIP(host) !== 0,
        'an IP address, such as "0.0.0.0"',
    ),
    metricsPort: between(1024, 65535, "a port from 1024 to 65535"),
    nodeMirror: MIRROR,
    image: text(/^[\w][\w./:@-]*$/, 'an image of Node.js, such as "docker.io/library/node:24-alpine"'),
};

/** Every duty is on unless it is turned off. */
export const dutiesIn = (given: Partial<Record<string, boolean>> = {}): KeeperDuty[] =>
    DUTIES.filter((duty) => given[duty] !== false);
