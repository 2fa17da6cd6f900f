import { setTimeout as sleep } from "node:timers/promises";
import { EXIT } from "../exit";
import { bytes, fromNow, table } from "../format";
import { readBackups, type BackupState } from "../report/backups";
import { healthOf, type Health, type MemberHealth } from "../report/health";
import { keepersText, repairLines } from "../report/keepers";
import type { Session } from "../session";
import type { Colour, Paint } from "../terminal";

const WATCH_MS = 2000;
/** Listing a bucket costs money, and its content changes slowly. */
const FRAMES_PER_LISTING = 30;

export function status(session: Session, { watch = false }: { watch?: boolean }): Promise<number> {
    const { kit, terminal } = session;
    return session.watching(async (look) => {
        let listing = readBackups(kit);
        for (let frame = 1; ; frame++) {
            const seen = await look();
            const health = await healthOf(kit, seen, (await listing)(seen.clusterId));
            terminal.show({ text: (paint) => screenOf(health, paint), json: health }, watch);
            if (!watch || !process.stdout.writable) return exitCodeOf(health);
            if (frame % FRAMES_PER_LISTING === 0) listing = readBackups(kit);
            await sleep(WATCH_MS);
        }
    });
}

export function exitCodeOf({ state }: Health): number {
    return { healthy: EXIT.ok, unhealthy: EXIT.trouble, "no quorum": EXIT.noQuorum, unknown: EXIT.noQuorum }[state];
}

const ADVICE: Record<Health["state"], string[]> = {
    healthy: [],
    unhealthy: ["", "`etcd-cluster doctor` gives the cures."],
    "no quorum": [
        "",
        "Bring back a majority of the members: `etcd-cluster restart` starts those that have their data. If too many are lost for good, `pulumi up` says how to recover.",
    ],
    unknown: ["", "The cluster may be serving its clients. First fix this machine's connection to its members."],
};

function screenOf(health: Health, paint: Paint): string {
    const { name, clusterId = "with no id yet", state, members, alarms, keepers, problems, notes } = health;
    const resting = members.some(({ maintenance }) => maintenance) ? ", with a member in maintenance" : "";
    const verdict = state === "unknown" ? "no quorum can be seen from here" : state + resting;
    const [expiry] = members.flatMap(({ certificateExpiresAt }) => certificateExpiresAt ?? []).sort();
    const facts = [
        ...(exitCodeOf(health) === EXIT.noQuorum ? [] : [["Survives", health.survives]]),
        ["Alarms", alarms.map(({ type, member, memberId }) => `${type} on ${member ?? memberId}`).join(", ") || "none"],
        ...(expiry ? [["Certificates", `the first expires ${fromNow(expiry)}, on ${expiry.slice(0, 10)}`]] : []),
        ["Last backup", backupText(health.backup)],
        ...(keepers ? [["Keeper", keepersText(keepers)]] : []),
    ];
    const list = (heading: string, lines: string[]): string[] =>
        lines.length === 0 ? [] : ["", heading, ...lines.map((line) => `  - ${line}`)];
    return [
        `${paint("bold", name)} (cluster ${clusterId}): ${paint(state === "healthy" ? "green" : "red", verdict)}`,
        "",
        ...table([
            ["MEMBER", "STATE", "ZONE", "VERSION", "LAG", "SIZE"],
            ...members.map((member) => rowOf(member, paint)),
        ]),
        "",
        ...table(facts),
        ...list("The keeper's last repairs", keepers ? repairLines(keepers) : []),
        ...list(paint("red", "Problems"), problems),
        ...list("Notes", notes),
        ...ADVICE[state],
    ].join("\n");
}

function rowOf({ name, state, zone = "", version = "", lag, size, quota }: MemberHealth, paint: Paint): string[] {
    const colours: Partial<Record<typeof state, Colour>> = {
        leader: "green",
        follower: "green",
        learner: "yellow",
        maintenance: "yellow",
    };
    const used = size === undefined ? "" : `${bytes(size)}${quota ? ` of ${bytes(quota)}` : ""}`;
    return [name, paint(colours[state] ?? "red", state), zone, version, String(lag ?? ""), used];
}

function backupText(backup: BackupState | undefined): string {
    if (!backup) return "none, since the Cluster has no `backup`";
    if (backup.unknown) return `not known, since the store cannot be listed: ${backup.unknown}`;
    const changes = backup.changesUntil ? `, and every change until ${fromNow(backup.changesUntil)}` : "";
    return backup.last ? `${fromNow(backup.last.takenAt)} (${backup.last.occasion})${changes}` : "none in the store";
}
