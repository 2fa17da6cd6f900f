// The shape of an entry in the step table. The entries themselves are beside their rules, and table.ts joins them.
import type { Action, Actions, Step, Steps } from "./decisions";
import type { History } from "./history";
import type { Model } from "./model";
import type { Node, View } from "./view";

export interface Traits {
    /** Whether the step appears in the plan and the status line. Bookkeeping steps do not. */
    isShown: boolean;
    /** What stops serving clients while the step runs. */
    pauses: "nothing" | "member" | "cluster";
    /** Whether the step starts etcd. With `afresh`, the node's earlier failures to serve no longer count. */
    starts: false | true | "afresh";
    /** If true, a step that keeps failing marks its node as failed and the run goes on. If false, the run ends. */
    blamesNode: boolean;
}

export const BOOKKEEPING: Traits = { isShown: false, pauses: "nothing", starts: false, blamesNode: false };
export const QUICK_CHANGE: Traits = { ...BOOKKEEPING, isShown: true };
export const START: Traits = { isShown: true, pauses: "nothing", starts: true, blamesNode: true };
export const RESTART: Traits = { isShown: true, pauses: "member", starts: "afresh", blamesNode: false };

/** A step's arguments with the view that it was chosen on, and with the node in place of its id. */
export type InView<Given> = Omit<Given, "node"> & { view: View } & (Given extends { node: string }
        ? { node: Node }
        : unknown);

export interface StepEntry<Kind extends keyof Steps = keyof Steps> {
    traits: Traits;
    words(step: InView<Steps[Kind]>): string;
    actions(step: InView<Steps[Kind]>): Action[];
    /** Adds to the run's history whatever does not already follow from the traits. */
    remember?(history: History, step: Step<Kind>, succeeded: boolean, error?: string): History;
}

export interface Table<StepKind extends keyof Steps, ActionKind extends keyof Actions = never> {
    steps: { [Kind in StepKind]: StepEntry<Kind> };
    /** What each action does to the model that previews and simulations run on. */
    effects: { [Kind in ActionKind]: (model: Model, action: Action<Kind>) => void };
}

type NodeEntry = Omit<StepEntry<NodeAction>, "remember">;
type NodeAction = "record" | "forget" | "list" | "unlist" | "repoint-proxy" | "stop-proxy";

/** The entry of a step that is a single action on its node. `words` gets the node's name. */
export function oneAction(kind: NodeAction, traits: Traits, words: (name: string) => string): NodeEntry {
    return { traits, words: ({ node }) => words(node.name), actions: ({ node }) => [{ do: kind, node: node.id }] };
}

export const NO_EFFECT = (): void => undefined;
