// The checks of a Keeper's arguments. components/keepers/args.ts documents them.
import { isIP } from "node:net";
import { LIMITS } from "../../base/limits";
import { shown } from "../../base/shown";
import { between, fields, flag, mapOf, must, plain, readBy, refusing, secretText, text } from "../checks";
import { parseAge } from "./durations";
import { mirrorOf } from "./paths";

export const DUTIES = ["start", "rejoin", "rebuild", "renew", "defragment", "backup"] as const;
export type KeeperDuty = (typeof DUTIES)[number];

/** What a keeper's journal and metrics count. A rebuild and a move count as `rejoin`. */
export const REPAIRS = ["start", "rejoin", "renew", "defragment"] as const;
export type RepairKind = (typeof REPAIRS)[number];

const SOONEST_MOVE_MS = 10_000;
const OBJECT_NAME = text(/^[a-z\d]([a-z\d.-]*[a-z\d])?$/, "the name of a Kubernetes object", 253);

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
    nodeMirror: mirrorOf("nodeMirror", "PULUMI_ETCD_NODE_MIRROR"),
    env: refusing(mapOf(secretText), (all) => {
        if ("NODE_EXTRA_CA_CERTS" in all)
            return "has NODE_EXTRA_CA_CERTS, which it would get too late. Add the CA to the trust store of its machine or its `image`.";
        const bad = Object.keys(all).find((name) => !/^[A-Za-z_]\w*$/.test(name));
        return bad !== undefined && `has ${shown(bad)}. Pass names of letters, digits and underscores.`;
    }),
    serviceAccount: fields({ name: OBJECT_NAME, annotations: mapOf(secretText) }),
    backupClaim: OBJECT_NAME,
    image: text(/^[\w][\w./:@-]*$/, 'an image of Node.js, such as "docker.io/library/node:24-alpine"'),
};

/** Every duty is on unless it is turned off. */
export const dutiesIn = (given: Partial<Record<string, boolean>> = {}): KeeperDuty[] =>
    DUTIES.filter((duty) => given[duty] !== false);
