// A keeper beside the runs of a stack, with the real lock. The stored spec is a model of what reconciler/act/spec-record.ts writes.
import type { Action } from "../../planner/decisions";
import { DUTIES } from "../../spec/parts/keeper";
import type { Desired, Keeping } from "../../planner/desired";
import type { Observed, SpecMark } from "../../planner/observed";
import type { Outcome } from "../../reconciler/outcome";
import type { Editor } from "./edits";
import type { FaultyWorld } from "./faulty-world";
import { Violation } from "./model-world";
import type { Random } from "./random";
import { race, type Racer } from "./race";

const NEVER = [
    "plant",
    "activate",
    "revert",
    "stamp",
    "store-epoch",
    "set-auth",
    "put-own-users",
    "enable-downgrade",
    "forget",
];

interface Stored {
    mark: SpecMark;
    desired: Desired;
    lineage: string;
}

export class KeeperStory {
    private stored: Stored | undefined;
    /** What the keeper has last read, and what the last run has given it. */
    private read!: Stored;
    private kit!: Pick<Desired, "lineage" | "authorities">;
    private isPaused = false;
    private isRunning = false;
    /** The nodes that a run has removed on purpose, and has marked that on a member that stays. */
    private readonly dismissed = new Set<string>();

    /** With `flaw`, the keeper is not shown the stored spec's generation, or the marks on tickets. */
    constructor(
        private readonly world: FaultyWorld,
        private readonly random: Random,
        private readonly flaw?: "generation" | "marks",
    ) {
        this.store({ hasEnded: true });
        this.install();
    }

    /** A few edits, each with a run that may be killed. */
    async besideRuns(editor: Pick<Editor, "edit">) {
        const { world, random } = this;
        for (let edits = 1 + random.below(3); edits > 0; edits--) {
            editor.edit();
            for (let faults = random.below(2); faults > 0; faults--) world.fault();
            await this.besideRun();
        }
    }

    async besideRun() {
        const { world, random } = this;
        world.count(world.desired.intent === "destroy" ? "keeper beside destroy" : "keeper beside up");
        this.isRunning = true;
        const codes = await race(world, random, [this.run(), this.keeper()]);
        const bug = codes.find((code) => /^\w*Error|promise \d/.test(code) && !code.includes("killed"));
        if (bug) throw new Violation(bug);
        this.isPaused = false;
    }

    /** The cluster must have converged. One member then comes to harm, and no run helps. */
    async healAlone() {
        const { world, random } = this;
        const { model, desired } = world;
        if (desired.nodes.length < 3) return;
        this.store({ hasEnded: true });
        this.install();
        const node = model.node(random.pick(desired.nodes));
        const full = () => {
            for (const id of desired.nodes) model.node(id).database!.size = model.node(id).database!.quota;
            this.raise("NOSPACE", node.id);
        };
        const harms = {
            wiped: () => world.wipe(node.id),
            "wiped while running": () => (node.data = undefined),
            stopped: () => (node.process = undefined),
            corrupt: () => (node.hash = node.hash === "wrong" ? "right" : "wrong"),
            accused: () => (harms.corrupt(), this.raise("CORRUPT", node.id)),
            due: () => (node.certificates = { state: "due", until: "then" }),
            full,
            stranded: () => Object.assign(node, { process: undefined, unreachable: "gone", isStranded: true }),
        };
        const [name, harm] = random.pick(Object.entries(harms));
        if (node.hash !== "right" || desired.nodes.some((id) => model.node(id).database!.inUse > 100)) return;
        harm();
        world.note(`${name} ${node.id}, and only the keeper acts`);
        const [code] = await race(world, random, [this.keeper({ isCalm: true })]);
        if (code !== "done") throw new Violation(`promise 17: a keeper left a member ${name}: ${code}`);
        const before = world.actionsTaken;
        await world.run();
        if (world.actionsTaken !== before) throw new Violation(`promise 17: a run had work after a member was ${name}`);
        world.count("healed by a keeper");
    }

    private get lineage() {
        const { model } = this.world;
        const tickets = model.voters().map(({ node }) => model.node(node!).ticket?.lineage ?? []);
        return tickets.reduce((longest, other) => (other.length > longest.length ? other : longest), []).join();
    }

    /** A new cluster has no key of an earlier one. */
    private get present() {
        return this.stored?.lineage === this.lineage ? this.stored : undefined;
    }

    private store(mark: Pick<SpecMark, "hasEnded" | "isTombstone">, asked = this.world.desired) {
        const generation = (this.stored?.mark.generation ?? 0) + 1;
        const desired = structuredClone(asked);
        this.stored = {
            mark: { ...mark, generation, fingerprints: desired.authorities },
            desired,
            lineage: this.lineage,
        };
    }

    private install() {
        this.read = this.stored!;
        this.kit = structuredClone(this.world.desired);
        this.dismissed.clear();
    }

    private raise(type: string, node: string) {
        const { model } = this.world;
        const memberId = model.memberOn(node)?.id;
        if (memberId && model.alarms.length === 0) model.alarms = [{ type, memberId }];
    }

    private disturb() {
        const { world, random } = this;
        if (random.chance(0.02)) this.isPaused = !this.isPaused;
        if (random.chance(0.01)) this.raise("NOSPACE", random.pick(world.model.nodes).id);
    }

    private run(): Racer {
        const { world, random } = this;
        const { model, desired } = world;
        const interrupt = new AbortController();
        let actionsLeft = random.chance(0.5) ? 1 + random.below(15) : Infinity;
        let [begunIn, isWritable] = [undefined as string | undefined, false];
        return {
            desired,
            signal: interrupt.signal,
            observe: async () => {
                this.disturb();
                const observed = await world.observe();
                isWritable = observed.quorum?.alarms.length === 0;
                return observed;
            },
            act: async (action) => {
                const isDestroy = desired.intent === "destroy";
                if (isWritable && begunIn !== this.lineage && (!isDestroy || this.present)) {
                    this.store(
                        { hasEnded: false, isTombstone: isDestroy },
                        isDestroy ? this.present!.desired : desired,
                    );
                    begunIn = this.lineage;
                }
                await world.act(action);
                const isMarked = model.voters().some(({ node }) => model.node(node!).ticket?.isAheadOfSpec);
                if (action.do === "remove" && !desired.nodes.includes(action.node) && (isWritable || isMarked))
                    this.dismissed.add(action.node);
                if (--actionsLeft === 0) interrupt.abort(new Error("killed"));
            },
            onEnd: (outcome) => {
                this.isRunning = false;
                if (outcome?.kind !== "done" || desired.intent === "destroy") return;
                world.conclude(outcome);
                this.store({ hasEnded: true });
                this.dismissed.clear();
                // A run with `--target`, or an `etcd-cluster keep` with an old kit, leaves the keeper as it was.
                if (random.chance(0.7)) this.install();
            },
        };
    }

    private keeper({ isCalm = false } = {}): Racer {
        const { world, random } = this;
        const { model } = world;
        let [roundsAlone, desired] = [3, undefined as unknown as Desired];
        let truth = { mayRepair: false, mayRenew: false };
        const isBlind = () => model.alarms.some(({ type }) => type === "CORRUPT");
        const nextRun = (last?: Outcome) => {
            if (!this.isRunning && (roundsAlone-- === 0 || (isCalm && last?.code === "done"))) return undefined;
            // It may also go by a spec that it read long ago.
            if (model.hasQuorum() && !isBlind() && (isCalm || random.chance(0.8)))
                this.read = this.present ?? this.read;
            const { lineage, authorities } = this.kit;
            const keeping: Keeping = {
                spec: this.read.mark,
                fingerprints: authorities,
                duties: [...DUTIES],
                moveAfterMs: 0,
                backingOff: [],
            };
            const unasked = { restore: undefined, recover: undefined, revoked: undefined };
            return (desired = {
                ...this.read.desired,
                ...unasked,
                founded: true,
                lineage,
                authorities,
                keeping,
                intent: "keep",
            });
        };
        return {
            nextRun,
            observe: async () => {
                const observed = await world.glance();
                const { present, isPaused } = this;
                const isOwn = observed.quorum !== undefined && this.lineage === this.kit.lineage.join();
                const hasSameCas = present?.mark.fingerprints.join() === this.kit.authorities.join();
                const mayRenew = isOwn && (isBlind() || (hasSameCas && !isPaused && !present.mark.isTombstone));
                truth = {
                    mayRenew,
                    mayRepair: mayRenew && (isBlind() || (present === this.read && present.mark.hasEnded)),
                };
                return isBlind() ? observed : this.flawed({ ...observed, spec: present?.mark, isPaused });
            },
            act: async (action) => {
                const breach = this.breachOf(action, truth);
                if (breach) world.violations.push(`promise 17: a keeper ${breach}`);
                world.note("the keeper:");
                world.count("a keeper's action");
                await world.actFor(desired, action);
            },
        };
    }

    private flawed(observed: Observed): Observed {
        if (this.flaw === "generation") return { ...observed, spec: this.read.mark };
        if (this.flaw !== "marks") return observed;
        for (const { ticket } of observed.nodes) if (ticket) Object.assign(ticket, { isAheadOfSpec: undefined });
        return observed;
    }

    private breachOf(action: Action, { mayRepair, mayRenew }: Record<"mayRepair" | "mayRenew", boolean>) {
        const { model } = this.world;
        if (NEVER.includes(action.do)) return `did ${action.do}`;
        if (!(action.do === "renew" ? mayRenew : mayRepair)) return `did ${action.do} when it had to stand still`;
        if (!("node" in action)) return undefined;
        const member = model.memberOn(action.node);
        if (action.do === "add-learner" && this.dismissed.has(action.node))
            return "brought back a member that a run had removed";
        if (["stop", "issue", "abandon"].includes(action.do) && member?.isLearner === false)
            return `did ${action.do} to a voter`;
        if (action.do !== "issue" && action.do !== "renew") return undefined;
        const others = model.voters().flatMap(({ node }) => model.node(node!).ticket ?? []);
        const asked = ({ version, settings, signer, trusts }: (typeof others)[number]) =>
            [version, settings, signer, trusts.toSorted()].join();
        const like = action.do === "renew" ? [model.node(action.node).ticket!] : others;
        return like.some((ticket) => asked(ticket) !== asked(action.ticket)) ? "undid a change" : undefined;
    }
}
