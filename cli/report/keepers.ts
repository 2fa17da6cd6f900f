// What `status` shows of the keepers. It is also what `--json` prints, so its fields keep their names.
import { attemptsIn, givenUpAmong } from "../../keeper/back-off";
import type { Repair } from "../../planner/types";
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

const DEEDS_SHOWN = 5;
const DONE = { start: "started", rejoin: "rejoined", renew: "renewed the certificates of", defragment: "defragmented" };
const TO_DO = { start: "start", rejoin: "rejoin", renew: "renew the certificates of", defragment: "defragment" };

/** Undefined if the cluster has never had a keeper, or its keys cannot be read. */
export function keeperHealthOf({ stored, nodes }: Look): KeeperHealth | undefined {
    const { keepers = [], journal, pause, spec } = stored ?? {};
    if (keepers.length === 0 && !journal?.deeds.length && !pause) return undefined;
    return {
        running: keepers.map(({ name, host, state, message, faults }) => ({ name, host, state, message, faults })),
        pause,
        repairs: journal?.deeds ?? [],
        givenUp: givenUpAmong(attemptsIn(journal?.attempts ?? [], spec?.generation ?? 0)).flatMap(({ kind, node }) =>
            nodes.filter(({ id }) => id === node).map(({ name }) => ({ repair: kind, member: name })),
        ),
    };
}

export const keepersText = ({ running }: KeeperHealth): string =>
    running.map(({ name, state }) => `${name}: ${state}`).join(", ") || "none runs";

export function repairLines({ repairs }: KeeperHealth): string[] {
    return repairs
        .slice(-DEEDS_SHOWN)
        .reverse()
        .map(({ at, repair, member, result, reason = "" }) => {
            if (result === "done") return `${fromNow(at)}: ${DONE[repair]} ${member}.`;
            return `${fromNow(at)}: ${result === "left" ? "began" : "failed"} to ${TO_DO[repair]} ${member}: ${reason}`;
        });
}

export function keeperProblems(keepers: KeeperHealth | undefined): string[] {
    return (keepers?.givenUp ?? []).map(
        ({ repair, member }) =>
            `The keeper no longer tries to ${TO_DO[repair]} ${member}. Fix the cause, and run \`etcd-cluster keep resume\` or \`pulumi up\`.`,
    );
}

export function keeperNotes(keepers: KeeperHealth | undefined): string[] {
    const { running = [], pause } = keepers ?? {};
    return [
        ...(pause
            ? [`The keepers are paused${pause.until ? ` until ${pause.until}` : ""}, by ${pause.by ?? "someone"}.`]
            : []),
        ...running.flatMap(({ name, state, message, faults }) => [
            ...(["healthy", "paused", "unhealed"].includes(state)
                ? []
                : [`The keeper ${name}: ${message.split("\n")[0] ?? ""}`]),
            ...faults.map((fault) => `For the keeper ${name}, ${fault}.`),
        ]),
    ];
}
