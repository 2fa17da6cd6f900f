// The checks of `doctor`. Each finding that is not `ok` has its cure.
import { messageOf } from "../../base/errors";
import { differencesOf } from "../../dynamic-providers/cluster/report/drift";
import { latenciesIn, type Latencies } from "../../etcd/metrics/latency";
import { isCorruption } from "../../planner/facts/alarms";
import type { Observed, ObservedNode } from "../../planner/observed";
import { NEAR_QUOTA } from "../../reconciler/report/notices";
import { crowdingOf, locationsOf } from "../../reconciler/report/spread";
import { hashesOf, stateOf } from "../../reconciler/report/states";
import type { Kit } from "../../spec/kit";
import { bytes, fromNow } from "../format";
import { counted } from "../../base/shown";
import type { Look } from "../session";
import type { Health } from "./health";
import { keeperFindings, keepersText } from "./keepers";
import { largestPrefixes } from "./prefixes";

export interface Finding {
    check: string;
    /** Only `failed` makes the exit code non-zero. */
    result: "ok" | "warning" | "failed";
    text: string;
    cure?: string;
}

/** What the checks go by. `observed` has the members' hashes and clocks. */
export interface Evidence {
    kit: Kit;
    look: Look;
    observed: Observed;
    health: Health;
    /** By member name. */
    metrics: Map<string, string>;
}

type Found = Omit<Finding, "check">;
type Check = (evidence: Evidence, nodes: ObservedNode[]) => Found[] | Promise<Found[]>;

const ok = (text: string): Found => ({ result: "ok", text });
const warning = (text: string, cure: string): Found => ({ result: "warning", text, cure });
const failed = (text: string, cure: string): Found => ({ result: "failed", text, cure });
const orOk = (found: Found[], text: string): Found[] => (found.length > 0 ? found : [ok(text)]);

/** In milliseconds, as etcd's documentation has them. */
const SLOW: Required<Latencies> = { walSync: 10, commit: 25, peer: 50 };
const ONCE_SERVING = "Run this again once the members serve.";

const CHECKS: Record<string, Check> = {
    members({ observed: { quorum }, health }, nodes) {
        const down = nodes.filter((node) => node.health !== "ready" || !node.hasData);
        const strangers = (quorum?.members ?? []).filter(({ node }) => node === undefined);
        const slow = health.members.filter(({ state }) => state === "learner");
        const found = [
            ...down.map((node) => failed(`${node.name}: ${stateOf(node)}`, cureForDown(node))),
            ...health.members.flatMap(({ name, maintenance }) =>
                maintenance
                    ? warning(
                          `${name} is in maintenance until ${maintenance.until}`,
                          `When you are done, run \`etcd-cluster maintenance end ${name}\`.`,
                      )
                    : [],
            ),
            ...slow.map(({ name }) => failed(`${name} has not finished joining`, "Run `pulumi up`.")),
            ...strangers.map(({ id, peerUrl }) =>
                failed(
                    `${id} at ${peerUrl} was not added by this package`,
                    `If it should not be there, run \`etcd-cluster ctl -- member remove ${id}\`.`,
                ),
            ),
        ];
        return orOk(found, `${counted(nodes.length, "member")} serving`);
    },

    alarms({ health: { alarms } }) {
        const cureOf = (isCorrupt: boolean): string =>
            isCorrupt
                ? "Run `pulumi up`, which rebuilds the member whose data differs."
                : 'Raise "quota-backend-bytes" in `settings`, or delete keys and compact. Then run `pulumi up`.';
        return orOk(
            alarms.map((alarm) =>
                failed(`${alarm.type} on ${alarm.member ?? alarm.memberId}`, cureOf(isCorruption(alarm))),
            ),
            "none",
        );
    },

    keeper({ health: { keepers } }) {
        const found = keeperFindings(keepers).map(({ isProblem, text, cure }) =>
            (isProblem ? failed : warning)(text, cure),
        );
        return keepers ? orOk(found, keepersText(keepers)) : [];
    },

    hashes({ observed }, nodes) {
        const hashes = nodes.flatMap(({ hash }) => hash ?? []);
        if (new Set(hashes).size > 1)
            return [
                failed(
                    `the members' data differs: ${hashesOf(observed)}`,
                    "Run `pulumi up`, which rebuilds the member that the others outvote.",
                ),
            ];
        if (hashes.length > 1) return [ok(`the same on ${counted(hashes.length, "member")}`)];
        if (observed.quorum?.members.length === 1) return [ok("one member has nothing to differ from")];
        const cure = observed.quorum?.awaitsWrite
            ? "Write any key, and run this again."
            : "Run this again once the members serve, on one minor version.";
        return [warning("they could not be compared", cure)];
    },

    drift({ look: { stored } }, nodes) {
        const found = nodes.flatMap((node) => {
            const differences = [
                ...differencesOf(node),
                ...(node.outdated ? ["it has not been restarted for a change to its node"] : []),
            ];
            return differences.map((difference) =>
                failed(`${node.name}: ${difference}`, "Run `pulumi up`, which puts it right."),
            );
        });
        if (stored?.spec?.hasEnded === false)
            found.push(
                warning("the last `pulumi up` is still running, or did not finish", "Let it finish, or run it again."),
            );
        const seen = nodes.filter(({ inspection }) => inspection === "seen").length;
        return orOk(found, `none on ${counted(seen, "node")}`);
    },

    clock({ observed: { skewSeconds } }) {
        if (skewSeconds === undefined) return [];
        return [
            failed(
                `this machine's differs from the members' by ${Math.abs(skewSeconds)} s`,
                "Correct the wrong clock, for example by turning on NTP.",
            ),
        ];
    },

    certificates(_evidence, nodes) {
        return nodes.flatMap(({ name, certificates }) => {
            if (!certificates || certificates.state === "unusable") return [];
            const cure =
                certificates.state === "lapsed"
                    ? "Set `certificates.authorities` to a new name, and run `pulumi up`."
                    : "Run `pulumi up`, which renews them.";
            return (certificates.state === "due" ? warning : failed)(
                `those of ${name} end ${fromNow(certificates.until)}`,
                cure,
            );
        });
    },

    disk: ({ metrics }) => [
        ...latency(
            metrics,
            "walSync",
            "syncs of the log",
            "Move the data to a faster disk, or move other work off that disk.",
        ),
        ...latency(
            metrics,
            "commit",
            "commits",
            "Move the data to a faster disk, or defragment with `defragmentAboveMiB`.",
        ),
    ],

    network: ({ metrics }, nodes) =>
        nodes.length < 2
            ? []
            : latency(
                  metrics,
                  "peer",
                  "round trips to peers",
                  'Fix the link, or raise "heartbeat-interval" and "election-timeout" in `settings`.',
              ),

    space(_evidence, nodes) {
        const databases = nodes.flatMap(({ name, database }) => (database ? { name, ...database } : []));
        const full = databases.filter(({ size, quota }) => size >= NEAR_QUOTA * quota);
        const found = full.map(({ name, size, inUse, quota }) =>
            failed(
                `${name} takes ${bytes(size)} of ${bytes(quota)}, and uses ${bytes(inUse)}`,
                inUse < size / 2
                    ? "Set `defragmentAboveMiB`, and run `pulumi up`."
                    : 'Raise "quota-backend-bytes" in `settings`, and run `pulumi up`.',
            ),
        );
        return databases.length === 0
            ? []
            : orOk(found, `the largest database takes ${bytes(Math.max(...databases.map(({ size }) => size)))}`);
    },

    async prefixes({ look: { voters } }) {
        // The last is a follower, if there is one.
        const voter = [...voters.values()].at(-1);
        if (!voter) return [warning("they cannot be read without a quorum", ONCE_SERVING)];
        const { keys, largest } = await largestPrefixes(voter.admin);
        return [
            ok(`${counted(keys, "key")} in all`),
            ...largest.map((each) => ok(`${each.prefix} has ${counted(each.keys, "key")}, about ${bytes(each.bytes)}`)),
        ];
    },

    spread({ kit, look, health }, nodes) {
        const crowding = crowdingOf(locationsOf(nodes, look, kit.status.locations), look.nodes[0]?.driver);
        const found = crowding
            .map((line) => line.split(/(?<=\.) (.*)/))
            .map(([text = "", cure = ""]) => warning(text, cure));
        if (health.survives === "no loss")
            found.push(
                warning("the cluster would not survive the loss of a member", "Have at least three members serving."),
            );
        return orOk(found, `the cluster survives ${health.survives}`);
    },

    backups({ health: { backup } }) {
        if (!backup) return [warning("the Cluster has no `backup`", "Set `backup`, and run `pulumi up`.")];
        if (backup.unknown)
            return [
                warning(
                    `the store cannot be listed: ${backup.unknown}`,
                    "Run this where the store can be reached, or correct `backup`.",
                ),
            ];
        if (backup.isOverdue)
            return [
                failed(
                    "a scheduled snapshot is overdue",
                    "Read the log of the keeper, of the CronJob or of the leader's backup unit, and fix what it reports.",
                ),
            ];
        if (backup.isBehind)
            return [failed("the store lacks the latest changes", "Read the keeper's log, and fix what it reports.")];
        if (!backup.last)
            return [failed("the store has no snapshot of this cluster", "Run `etcd-cluster snapshot save`.")];
        return [ok(`the last was taken ${fromNow(backup.last.takenAt)}`)];
    },
};

export async function runChecks(evidence: Evidence, onCheck: (name: string) => void): Promise<Finding[]> {
    const { observed, look } = evidence;
    const nodes = observed.nodes.filter(
        ({ id, maintenance }) => !maintenance && look.nodes.some((node) => node.id === id),
    );
    const findings: Finding[] = [];
    for (const [check, run] of Object.entries(CHECKS)) {
        onCheck(check);
        try {
            findings.push(...(await run(evidence, nodes)).map((found) => ({ check, ...found })));
        } catch (error) {
            findings.push({ check, ...warning(`the check could not be made: ${messageOf(error)}`, ONCE_SERVING) });
        }
    }
    return findings;
}

function cureForDown({ name, inspection, hasData, adopted }: ObservedNode): string {
    if (adopted) return "Start it where it runs.";
    if (inspection !== "seen")
        return "Fix this machine's connection to it. If it is gone for good, replace it in the program, and run `pulumi up`.";
    return hasData
        ? `Read \`etcd-cluster logs ${name}\`, and run \`etcd-cluster restart ${name}\`.`
        : "Run `pulumi up`, which rebuilds it.";
}

function latency(metrics: Map<string, string>, kind: keyof Latencies, what: string, cure: string): Found[] {
    const all = [...metrics].flatMap(([name, text]) => {
        const milliseconds = latenciesIn(text)[kind];
        return milliseconds === undefined ? [] : { name, milliseconds };
    });
    if (all.length === 0)
        return [
            metrics.size > 0
                ? ok(`no ${what} have been measured yet`)
                : warning(`no member reports its ${what}`, ONCE_SERVING),
        ];
    const within = (milliseconds: number): string => `99% of ${what} within ${milliseconds.toFixed(1)} ms`;
    const found = all
        .filter(({ milliseconds }) => milliseconds > SLOW[kind])
        .map(({ name, milliseconds }) =>
            warning(`${name}: ${within(milliseconds)}, and etcd needs ${SLOW[kind]} ms`, cure),
        );
    return orOk(found, within(Math.max(...all.map(({ milliseconds }) => milliseconds))));
}
