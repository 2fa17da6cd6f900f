import { requireDone } from "../../dynamic-providers/words/outcome";
import type { Action } from "../../planner/decisions";
import { lineageOf } from "../../planner/facts/lineage";
import type { Desired } from "../../planner/desired";
import type { Observed } from "../../planner/observed";
import type { Outcome } from "../../reconciler/outcome";
import type { Listener } from "../../reconciler/report/progress";
import { runLoop } from "../../reconciler/run/loop";
import type { LockState, World } from "../../reconciler/run/world";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { QUOTA, StrictModel } from "./strict-model";

export const TIMEOUTS = parseTimeouts({ join: "20s", start: "15s", change: "15s", destroy: "15s" });
const TICK_MS = 1000;
/** Promise 9. Each wait is far shorter, and a run has only so many. */
const RUN_LIMIT_MS = 20 * 60_000;

export class Violation extends Error {}

/** A stack whose cluster is a model. The loop and the planner that run on it are the real ones. */
export class ModelWorld implements World {
    model = new StrictModel();
    desired: Desired = {
        nodes: [],
        version: "3.6.17",
        settings: "a",
        quota: QUOTA,
        authorities: ["initial"],
        leaves: "a",
        lineage: [],
        owner: "first",
        founded: false,
        intent: "converge",
    };
    /** The nodes that the stack's state lists. */
    stored: string[] = [];
    actionsTaken = 0;
    holdsKeys = false;
    protected interrupt = new AbortController();
    private began = 0;
    private found = new Set<string>();

    want(nodes: string[]) {
        for (const node of nodes) this.model.addNode(node);
        this.desired = { ...this.desired, nodes, intent: nodes.length === 0 ? "destroy" : "converge" };
    }

    begin() {
        this.began = this.model.clock;
        this.found = new Set([...this.desired.nodes, ...this.stored]);
        this.interrupt = new AbortController();
    }

    async run(progress?: Listener) {
        this.begin();
        const outcome = await runLoop(this, this.desired, {
            timeouts: TIMEOUTS,
            signal: this.interrupt.signal,
            progress,
        });
        requireDone(outcome);
        this.conclude(outcome);
        return outcome;
    }

    /** Stores what a run that has finished stores. */
    conclude(outcome: Outcome) {
        this.stored = this.desired.nodes;
        const lineage = lineageOf(outcome.view.observed.nodes, this.desired.lineage, this.desired.nodes);
        // As in Membership, a recovery that has found a quorum is spent.
        this.desired = {
            ...this.desired,
            founded: true,
            lastVersion: this.desired.version,
            lineage,
            recover: undefined,
        };
    }

    stopRun() {
        this.interrupt.abort(new Error("killed"));
    }

    /** Shows only the nodes that a real run could find: by the program, the state, or the record in etcd. */
    async observe(): Promise<Observed> {
        this.model.clock += 10;
        if (this.model.clock - this.began > RUN_LIMIT_MS) throw new Violation("promise 9: the run has no end");
        const observed = this.model.observe();
        const { quorum } = observed;
        // Tickets lead to the others when there is no quorum, and Members do before a first run has finished.
        for (const { id, recorded } of this.model.nodes)
            if (recorded || !quorum || !this.desired.founded) this.found.add(id);
        const isKnown = (id: string) =>
            this.found.has(id) || this.stored.includes(id) || this.desired.nodes.includes(id);
        for (const member of quorum?.members ?? []) if (member.node && !isKnown(member.node)) member.node = undefined;
        const nodes = observed.nodes.filter(({ id }) => isKnown(id));
        return Object.assign(observed, { nodes, holdsKeys: quorum && this.holdsKeys });
    }

    async lock(): Promise<LockState> {
        return "held";
    }

    async act(action: Action) {
        this.actionsTaken++;
        this.model.refuse(action);
        this.model.apply(action);
    }

    async readLog(node: string) {
        return [`the log of ${node}`];
    }

    async readAppliedIndex(node: string) {
        return this.model.node(node).appliedIndex;
    }

    async pause(milliseconds: number) {
        this.model.clock += Math.max(milliseconds, TICK_MS);
        this.tick();
    }

    now() {
        return this.model.clock;
    }

    tick() {
        for (const node of this.model.nodes) this.model.advance(node);
        this.model.elect();
        this.model.convert();
    }
}
