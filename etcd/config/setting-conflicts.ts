// Settings that are each right alone, and that etcd refuses or misreads together.
import { shown } from "../../base/shown";
import { GATE_OPTIONS, plainNameOf, type Settings } from "./setting-catalog";
import { isTooManyHours, itemsOf } from "./setting-values";

type Conflict = string | false | undefined;

/** The cause and the cure of the first conflict, to follow "In `settings`, ". */
export function conflictAmong(settings: Settings): Conflict {
    const rules = [twoNames, raftTimers, compaction, tlsVersions, gateTwice, leaseCheckpoints, tokenLife, v2Api];
    return rules.map((rule) => rule(settings)).find(Boolean);
}

export function electionMsOf(settings: Record<string, unknown>): number {
    return Number(settings["election-timeout"] ?? 1000);
}

function twoNames(settings: Settings): Conflict {
    const seen = new Map<string, string>();
    for (const name of Object.keys(settings)) {
        const twin = seen.get(plainNameOf(name));
        if (twin) return `"${twin}" and "${name}" are one option. Remove one of the two.`;
        seen.set(plainNameOf(name), name);
    }
    return undefined;
}

function raftTimers(settings: Settings): Conflict {
    const heartbeat = Number(settings["heartbeat-interval"] ?? 100);
    const election = electionMsOf(settings);
    return (
        (heartbeat === 0 || election < 5 * heartbeat || election > 50_000) &&
        `"heartbeat-interval" is ${heartbeat} ms and "election-timeout" is ${election} ms. ` +
            "etcd needs a heartbeat above 0, and an election timeout from 5 heartbeats to 50000 ms."
    );
}

function compaction(settings: Settings): Conflict {
    const retention = String(settings["auto-compaction-retention"] ?? "");
    const is = `"auto-compaction-retention" is ${retention ? shown(retention) : "missing"}`;
    if (settings["auto-compaction-mode"] === "revision") {
        return (
            !/^\d+$/.test(retention) &&
            `"auto-compaction-mode" is "revision" and ${is}, so etcd would keep all history. ` +
                'Pass a number of revisions to keep, such as 10000, or use the mode "periodic".'
        );
    }
    return (
        isTooManyHours(retention) &&
        `${is}, which etcd reads as hours. For a number of revisions, set "auto-compaction-mode" to "revision".`
    );
}

function tlsVersions(settings: Settings): Conflict {
    if (settings["tls-min-version"] !== "TLS1.3") return undefined;
    if (settings["tls-max-version"] === "TLS1.2")
        return '"tls-min-version" is above "tls-max-version", so etcd would not start. Remove one of the two.';
    return (
        itemsOf(settings["cipher-suites"]).length > 0 &&
        '"tls-min-version" is "TLS1.3", and TLS 1.3 has no choice of suites, so etcd would not start. Remove "cipher-suites".'
    );
}

function gateTwice(settings: Settings): Conflict {
    // etcd looks for the gate's name anywhere in the text, so "LeaseCheckpointPersist" also counts as "LeaseCheckpoint".
    const gates = String(settings["feature-gates"] ?? "");
    const [gate, option] =
        Object.entries(GATE_OPTIONS).find(([gate, option]) => option in settings && gates.includes(gate)) ?? [];
    return (
        gate &&
        `"feature-gates" mentions ${gate}, which "${option ?? ""}" sets too, so etcd would not start. ` +
            `Set it in one place: remove the option, and keep ${gate} in "feature-gates".`
    );
}

function leaseCheckpoints(settings: Settings): Conflict {
    const gates = new Map(
        itemsOf(settings["feature-gates"]).map((gate) => gate.replace(/\s/g, "").split("=") as [string, string]),
    );
    const isOn = (gate: keyof typeof GATE_OPTIONS): boolean =>
        String(settings[GATE_OPTIONS[gate]] ?? gates.get(gate) ?? gates.get("AllAlpha")) === "true";
    if (!isOn("LeaseCheckpointPersist") || isOn("LeaseCheckpoint")) return undefined;
    const needed = gates.size > 0 ? "the feature gate LeaseCheckpoint" : `"${GATE_OPTIONS.LeaseCheckpoint}"`;
    return `lease checkpoints are off and are to be persisted, so etcd would not start. Set ${needed} to true.`;
}

function tokenLife({ "auth-token": token = "", "auth-token-ttl": seconds }: Settings): Conflict {
    const [kind, ...options] = itemsOf(token);
    if (kind !== "jwt" || seconds === undefined || options.some((option) => option.startsWith("ttl=")))
        return undefined;
    return `"auth-token-ttl" counts for simple tokens only, and "auth-token" is a JWT. Add ",ttl=${String(seconds)}s" to "auth-token".`;
}

function v2Api(settings: Settings): Conflict {
    const { "enable-v2": isOn, "v2-deprecation": stage = "not-yet", "experimental-enable-v2v3": prefix } = settings;
    if (isOn && stage !== "not-yet")
        return `"enable-v2" is true and "v2-deprecation" is "${String(stage)}", so etcd would not start. Remove one of the two.`;
    return !isOn && Boolean(prefix) && '"experimental-enable-v2v3" does nothing without "enable-v2". Set that to true.';
}
