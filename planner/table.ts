// Joins the step tables of all subjects. The compiler fails here if any step or action lacks its entry.
import { table as shared } from "./actions";
import type { Action, Actions, Step, Steps, Wait } from "./decisions";
import type { InView, StepEntry, Table } from "./entries";
import type { Model } from "./model";
import { table as adoption } from "./rules/cluster/adoption";
import { table as backups } from "./rules/cluster/backups";
import { table as ending } from "./rules/cluster/ending";
import { table as existence } from "./rules/cluster/existence";
import { table as founding } from "./rules/cluster/founding";
import { table as ownership } from "./rules/cluster/ownership";
import { table as reclaiming } from "./rules/cluster/reclaiming";
import { table as refounding } from "./rules/cluster/refounding-steps";
import { table as keeping } from "./rules/keeping/duties";
import { table as corruption } from "./rules/members/corruption";
import { table as joining } from "./rules/members/joining";
import { table as leaving } from "./rules/members/leaving";
import { table as repairs } from "./rules/members/repairs";
import { table as restarts } from "./rules/members/restarts";
import { table as voters } from "./rules/members/voters";
import { table as each } from "./rules/operations/each";
import { table as maintenance } from "./rules/operations/maintenance";
import { table as restarting } from "./rules/operations/restarting";
import { table as turns } from "./rules/operations/turns";
import { table as proxies } from "./rules/proxies";
import { table as access } from "./rules/upkeep/access";
import { table as certificates } from "./rules/upkeep/certificates";
import { table as disarming } from "./rules/upkeep/disarming";
import { table as downgrade } from "./rules/upkeep/downgrade";
import { table as revoking } from "./rules/upkeep/revoking";
import { table as space } from "./rules/upkeep/space";
import { nodeIn, type View } from "./view";
import { WAITS } from "./waits";

const CLUSTER = [adoption, backups, ending, existence, founding, ownership, reclaiming, refounding] as const;
const MEMBERS = [corruption, joining, leaving, repairs, restarts, voters] as const;
const UPKEEP = [access, certificates, disarming, downgrade, revoking, space] as const;
const OPERATIONS = [each, maintenance, restarting, turns] as const;
const PARTS = [shared, proxies, keeping, ...CLUSTER, ...MEMBERS, ...UPKEEP, ...OPERATIONS] as const;

type Joined<Parts> = Parts extends readonly [infer First, ...infer Rest] ? First & Joined<Rest> : unknown;

const TABLE: Table<keyof Steps, keyof Actions> = {
    steps: Object.fromEntries(PARTS.flatMap(({ steps }) => Object.entries<unknown>(steps))),
    effects: Object.fromEntries(PARTS.flatMap(({ effects }) => Object.entries<unknown>(effects))),
} as Joined<typeof PARTS>;

export const entryOf = ({ kind }: Step): StepEntry => TABLE.steps[kind];

export const isShown = (decision: Step | Wait): boolean => decision.kind === "wait" || entryOf(decision).traits.isShown;

export const actionsOf = (step: Step, view: View): Action[] => entryOf(step).actions(inView(step, view));

export function wordsOf(decision: Step | Wait, view: View): string {
    if (decision.kind !== "wait") return entryOf(decision).words(inView(decision, view));
    return `wait for ${"node" in decision ? WAITS[decision.for].words(nodeIn(view, decision.node), view) : "a quorum"}`;
}

export function applyTo<Kind extends keyof Actions>(model: Model, action: Action<Kind>): void {
    TABLE.effects[action.do](model, action);
}

function inView(step: Step, view: View): InView<Steps[keyof Steps]> {
    return { ...step, view, ...("node" in step && { node: nodeIn(view, step.node) }) };
}
