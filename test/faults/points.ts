// Where a fault can come in each operation. A run with no fault checks that none is missing here.
import { Random } from "../simulation/random";

/** How often each action is taken, as "step/action". "prepare" and "erase" are a Member's create and delete. */
export type Actions = Record<string, number>;

export interface Target {
    point: string;
    /** Takes the points that the run has come to. */
    isDue(points: string[]): boolean;
}

/** Where the reconciler has done all that it had to do. */
export const END = "before end";

const times = (count: number, ...actions: string[]) => Object.fromEntries(actions.map((action) => [action, count]));
const JOIN = [
    "add/park",
    "add/preflight",
    "add/record",
    "add/add-learner",
    "join/issue",
    "join/start",
    "seal/amend",
    "promote/check-learner",
    "promote/promote",
];
const LEAVE = ["remove/amend", "remove/remove", "retire/stop", "retire/amend", "forget/forget"];
const ROLL = {
    ...times(3, "restart/stop", "restart/issue", "restart/start", "stamp/amend"),
    "lead/move-leader": 1,
};

/** For a learner whose own first entry came in its snapshot, and for a leader that an election has made. */
export const BY_CHANCE = /nudge|lead/;

export const PACKAGE_ACTIONS: Record<string, Actions> = {
    create: {
        ...times(1, "found/park", "found/preflight", "found/issue", "found/start", "record/record", "stamp/stamp"),
        ...times(2, ...JOIN),
        ...times(3, "prepare", "seal/amend", "stamp/amend"),
    },
    grow: { ...times(2, "prepare", ...JOIN), ...times(1, "nudge/stop", "nudge/start") },
    shrink: times(2, ...LEAVE, "erase"),
    replace: { ...times(3, "prepare", ...JOIN, ...LEAVE, "erase"), "lead/move-leader": 1 },
    upgrade: { prepare: 3, ...ROLL },
    rotate: ROLL,
    reissue: times(3, "renew/renew"),
    restore: {
        ...times(1, "refound/plant", "refound/issue", "record/record", "stamp/stamp"),
        ...times(1, "activate/stop", "activate/activate", "activate/issue", "activate/start"),
        ...times(2, "fence/park", ...JOIN),
        ...times(3, "refound/amend", "refound/stop"),
    },
    destroy: { ...times(2, ...LEAVE), ...times(1, "back-up/back-up", "end/stop", "end/amend"), erase: 3 },
};

const { create, grow, shrink, replace, upgrade, restore } = PACKAGE_ACTIONS;

/** A rewind is a restore to a moment. */
export const KIT_ACTIONS: Record<string, Actions> = {
    ...PACKAGE_ACTIONS,
    rewind: { ...restore, "refound/back-up": 1 },
};

/** On pods and machines, whose stacks have `backup: false`. */
export const REMOTE_ACTIONS: Record<string, Actions> = {
    ...{ create, grow, shrink, replace, upgrade, restore },
    destroy: { ...times(2, ...LEAVE), ...times(1, "end/stop", "end/amend"), erase: 3 },
};

export const SCRIPT_ACTIONS: Record<string, Actions> = {
    create: { start: 3, "add-voter": 2 },
    grow: times(2, "add-voter", "start"),
    shrink: times(2, "remove", "stop", "erase"),
    replace: times(3, "add-voter", "start", "remove", "stop", "erase"),
    upgrade: times(3, "stop", "start"),
    destroy: times(3, "stop", "erase"),
};

export const pointsOf = (actions: Actions) =>
    Object.keys(actions).flatMap((action) => [`before ${action}`, `after ${action}`]);

export function at(point: string, occurrence = 1): Target {
    const isReached = (points: string[]) => points.filter((other) => other === point).length === occurrence;
    // A point that has not come by the end never will, unless it is a delete's.
    return { point, isDue: (points) => isReached(points) || (points.at(-1) === END && !point.endsWith(" erase")) };
}

/** For a fault that follows another. With none to pass, the two come at once. */
export const afterPassing = (count: number): Target => ({
    point: `${count} points on`,
    isDue: (points) => points.length >= count || points.at(-1) === END,
});

/** An operation's runs go through all of its points before any comes again. */
export function targetOf(actions: Actions, run: number): Target {
    const left = pointsOf(actions);
    const random = new Random(Math.floor(run / left.length));
    const shuffled = pointsOf(actions).map(() => left.splice(random.below(left.length), 1)[0]);
    const point = shuffled[run % shuffled.length];
    return at(point, 1 + new Random(~run).below(actions[point.split(" ")[1]]));
}
