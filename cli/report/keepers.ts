// What `status` shows of the keepers. It is also what `--json` prints, so its fields keep their names.
import { attemptsIn, givenUpAmong } from "../../keeper/back-off";
import type { Repair } from "../../planner/desired";
import type { KeeperState } from "../../reconciler/outcome";
import type { Deed, Presence } from "../../reconciler/stored/keeper-records";
import type { Recorded } from "../../reconciler/stored/records";
import { fromNow } from "../format";
import type { Look } from "../session";

export interface KeeperHealth {
    running: Omit<Presence, "revision">[];
    pause?: Recorded["pause"];
    /** The last repairs, oldest first. */
    repairs: Deed[];
    givenUp: { repair: Repair["kind"]; member: string }[];
}

const NO_QUORUM = "With no quorum it changes nothing.";
const DEEDS_SHOWN = 5;
const DONE = { start: "started", rejoin: "rejoined", renew: "renewed the certificates of", defragment: "defragmented" };
const TO_DO = { start: "start", rejoin: "rejoin", renew: "renew the certificates of", defragment: "defragment" };

/** Undefined if the cluster has never had a keeper, or its keys cannot be read. */
export function keeperHealthOf({ stored, nodes, observed: { quorum } }: Look): KeeperHealth | undefined {
    const { keepers = [], journal, pause, spec } = stored ?? {};
    if (keepers.length === 0 && !journal?.deeds.length && !pause) return undefined;
    return {
        running: keepers.map(({ name, host, state, message, faults }) =>
            // With no quorum it cannot write, so its key shows what was true before.
            quorum
                ? { name, host, state, message, faults }
                : { name, host, state: "unknown", message: NO_QUORUM, faults: [] },
        ),
        pause,
        repairs: journal?.deeds ?? [],
        givenUp: givenUpAmong(attemptsIn(journal?.attempts ?? [], spec?.generation ?? 0)).flatMap(({ kind, node }) =>
            nodes.filter(({ id }) => id === node).map(({ name }) => ({ repair: kind, member: name })),
        ),
    };
}

export const keepersText = ({ running }: KeeperHealth): string =>
    running
        .map(({ name, state, message }) => `${name}: ${state === "unknown" ? `${state}. ${message}` : state}`)
        .join(", ") || "none runs";

export function repairLines({ repairs }: KeeperHealth): string[] {
    return repairs
        .slice(-DEEDS_SHOWN)
        .reverse()
        .map(({ at, repair, member, result, reason = "" }) => {
            if (result === "done") return `${fromNow(at)}: ${DONE[repair]} ${member}.`;
            return `${fromNow(at)}: ${result === "left" ? "began" : "failed"} to ${TO_DO[repair]} ${member}: ${reason}`;
        });
}

export interface KeeperFinding {
    /** A problem makes the cluster unhealthy. */
    isProblem: boolean;
    text: string;
    cure: string;
}

/** States that need no finding, because they are normal or the report shows their cause elsewhere. */
const UNREMARKABLE: string[] = ["healthy", "repairing", "paused", "unhealed", "unknown"] satisfies (
    KeeperState | "unknown"
)[];
const RESUME = "`etcd-cluster keep resume`";

export function keeperFindings(keepers: KeeperHealth | undefined): KeeperFinding[] {
    if (!keepers) return [];
    const { running, pause, givenUp } = keepers;
    const note = (text: string, cure: string): KeeperFinding => ({ isProblem: false, text, cure });
    const findings = givenUp.map(({ repair, member }) => ({
        isProblem: true,
        text: `The keeper no longer tries to ${TO_DO[repair]} ${member}`,
        cure: `Fix the cause, and run ${RESUME} or \`pulumi up\`.`,
    }));
    if (running.length === 0) findings.push(note("No keeper runs", "If the program has one, run `pulumi up`."));
    if (pause) {
        const text = `The keepers are paused${pause.until ? ` until ${pause.until}` : ""}, by ${pause.by ?? "someone"}`;
        findings.push(note(text, `To end that, run ${RESUME}.`));
    }
    for (const { name, state, message, faults } of running) {
        if (!UNREMARKABLE.includes(state))
            findings.push(note(`The keeper ${name} stands still`, message.split("\n")[0] ?? ""));
        for (const fault of faults) findings.push(note(`For the keeper ${name}, ${fault}`, "Its log has more."));
    }
    return findings;
}
