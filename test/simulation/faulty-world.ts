import { Token } from "../../etcd/client/token";
import type { Action } from "../../planner/decisions";
import { hasFitCertificates } from "../../planner/facts/certificates";
import type { ModelNode } from "../../planner/model";
import type { Desired } from "../../planner/desired";
import type { Outcome } from "../../reconciler/outcome";
import { ModelWorld, Violation } from "./model-world";
import { brokenBy } from "./promises";
import type { Random } from "./random";
import { hasDamagedFiles, ON_NODE } from "./strict-model";

export const FILE_FAULTS = [
    "edited configuration",
    "damaged configuration",
    "damaged CA file",
    "damaged certificate",
    "masked unit",
];
const CHANGES = ["add-learner", "promote", "remove"];

/** Things go wrong at random, and every action is judged before it applies. */
export class FaultyWorld extends ModelWorld {
    /** Chance of a fault at each action and each pause. */
    faultRate = 0;
    /** A supervisor, as systemd and the kubelet are, starts any node that has a ticket and has crashed. */
    supervised = false;
    hasOutsideSigner = false;
    /** The signer went down after this run had tried it, so the run learns of that only when it asks. */
    private isSignerLost = false;
    /** By node, whether the run has certificates for it in hand. */
    private readonly signedAhead = new Set<string>();
    private isTokenLost = false;
    /** The package's real Token class, so the simulation notices if it sends a call twice. */
    private readonly token = new Token([{ name: "own", password: "" }], async () => {
        if (!this.model.hasQuorum()) throw new Error("etcdserver: request timed out");
        this.isTokenLost = false;
        return { token: "new" };
    });
    violations: string[] = [];
    private readonly notes: [number, ...unknown[]][] = [];
    seen = new Map<string, number>();
    /** The cluster has been given to users. */
    inUse = false;
    /** At the last look a quorum served, and not only on nodes that are out of reach and that the user has given up. */
    servedAtLastLook = false;
    /** What the stack's state held after each run that finished. */
    readonly pastStates: { lineage: string[]; stored: string[] }[] = [];
    /** The restores and recoveries that a finished run has carried out. */
    private readonly carriedOut = new Set<string>();
    private troubled = new Set<string>();
    private crashed = new Set<string>();
    private hadData = new Set<string>();
    private startedByUs = new WeakSet<object>();
    /** A call that timed out, and may still commit. */
    private late: Action | undefined;
    /** The planner cannot answer for what happened after it looked. */
    private lookIsStale = false;
    private ticks = 0;
    private lastAction: Action | undefined;

    constructor(private readonly random: Random) {
        super();
        this.model.onEmptyStart = (node, member, founded) => {
            if (founded && this.inUse) this.violations.push("promise 6: a second cluster was founded");
            // Until its ticket is sealed a supervisor can restart a wiped learner, which has no vote to forget.
            if (this.hadData.has(member.id) && (!member.isLearner || this.startedByUs.has(node.process!))) {
                this.violations.push("promise 6: a node came back under its old id with no data");
            }
            this.hadData.add(member.id);
        };
    }

    override begin() {
        super.begin();
        const { broken, frozen, nodes } = this.model;
        this.troubled = new Set([
            ...broken,
            ...frozen,
            ...nodes
                .filter(
                    (n) =>
                        n.unreachable ||
                        n.fault ||
                        this.model.isFrozen(n.id) ||
                        n.drift ||
                        (n.data && hasDamagedFiles(n)),
                )
                .map(({ id }) => id),
        ]);
        for (const node of nodes) if (!node.data && this.model.memberOn(node.id)) this.troubled.add(node.id);
        if (this.isSignerLost) this.model.signerFault = "it is down";
        this.signedAhead.clear();
        this.note(`run ${JSON.stringify(this.desired)}`);
    }

    override conclude(outcome: Outcome) {
        super.conclude(outcome);
        this.inUse = true;
        this.pastStates.push({ lineage: this.desired.lineage, stored: this.stored });
        for (const key of this.desired.lineage) this.carriedOut.add(key);
    }

    /** Observes for the keeper. Unlike `observe`, it does not update `lookIsStale` or `servedAtLastLook`. */
    glance() {
        if (this.violations.length > 0) throw new Violation(this.violations[0]);
        if (this.random.chance(0.1)) this.tick();
        return super.observe();
    }

    /** Judges the action by what someone else than the stack wants. */
    async actFor(desired: Desired, action: Action) {
        const broken = brokenBy(action, this.model, desired, this.troubled);
        if (broken) this.violations.push(broken);
        this.note(action);
        await super.act(action);
        if (action.do === "start") this.startedByUs.add(this.model.node(action.node).process!);
    }

    override async observe() {
        if (this.violations.length > 0) throw new Violation(this.violations[0]);
        if (this.random.chance(0.5)) this.tick();
        this.lookIsStale = false;
        const { model, desired } = this;
        const counts = (id = "") => desired.nodes.includes(id) || !model.node(id).unreachable;
        this.servedAtLastLook =
            model.hasQuorum() && model.voters().some((voter) => model.isUp(voter) && counts(voter.node));
        return super.observe();
    }

    override async act(action: Action) {
        // Nothing can close the gap between the last check and the promotion.
        if (this.lastAction?.do !== "check-learner") this.maybeFault();
        this.askSigner(action);
        await this.token.around(async () => {
            if (this.isTokenLost && !ON_NODE.has(action.do)) {
                this.count("expired token");
                throw new Error("etcdserver: invalid auth token");
            }
            await this.send(action);
        });
    }

    /** As the reconciler does: ahead of a join or a new cluster, and for a ticket whose node has no fit certificates. */
    private askSigner(action: Action) {
        if (!this.hasOutsideSigner || !("node" in action)) return;
        const isAhead = action.do === "preflight" || action.do === "plant";
        const isKept = hasFitCertificates(this.model.node(action.node), this.desired);
        const isNeeded = ["issue", "plant"].includes(action.do) ? !isKept : ["renew", "preflight"].includes(action.do);
        if (!isNeeded) return;
        if (!this.signedAhead.delete(action.node) && (this.isSignerLost || this.model.signerFault)) {
            if (this.model.signerFault && action.do !== "plant" && !this.lookIsStale)
                this.violations.push(`promise 16: ${action.do} was tried, with a signer that is known to be down`);
            this.model.signerFault = "it is down";
            throw new Error("the signer did not sign");
        }
        if (isAhead) this.signedAhead.add(action.node);
    }

    private async send(action: Action) {
        this.lastAction = action;
        const trouble = this.random.chance(this.faultRate)
            ? this.random.pick(["refused", "lost reply", "late", "killed"])
            : "";
        this.note(action, trouble);
        if (trouble) this.count(trouble);
        if (trouble === "refused") throw new Error("unavailable");
        // Raft orders changes: an earlier one commits first, or never.
        if (CHANGES.includes(action.do)) this.commitLate();

        this.judge(action);
        this.count(action.do);
        if (trouble === "late" && CHANGES.includes(action.do)) this.late = action;
        else await super.act(action);
        if (action.do === "start" && this.model.node(action.node).process)
            this.startedByUs.add(this.model.node(action.node).process!);
        if ("node" in action && ["start", "stop", "park"].includes(action.do)) this.crashed.delete(action.node);

        if (trouble === "killed") this.stopRun();
        else if (trouble) throw new Error("deadline exceeded");
    }

    override async pause(milliseconds: number) {
        // Raft commits in order, so a delayed membership change is committed or dropped before the next observation.
        this.commitLate();
        this.maybeFault();
        await super.pause(milliseconds);
    }

    override tick() {
        for (const node of this.model.nodes) {
            if (this.supervised && node.ticket && this.crashed.has(node.id) && this.random.chance(0.3)) {
                node.process ??= { version: node.ticket.version, health: "silent" };
            }
            if (this.random.chance(0.7)) this.model.advance(node);
        }
        this.model.elect();
        // `convert` runs at a random tick, but at least every tenth, so that no run times out waiting for it.
        if (this.random.chance(0.3) || ++this.ticks % 10 === 0) this.model.convert();
    }

    liftFaults() {
        this.faultRate = 0;
        this.commitLate();
        this.isSignerLost = false;
        this.model.signerFault = undefined;
        this.model.broken.clear();
        this.model.frozen.clear();
        this.model.hung = new WeakSet();
        this.model.readOnly.clear();
        for (const node of this.model.nodes) node.unreachable = node.fault = undefined;
    }

    fault() {
        const { model, random } = this;
        const node = random.pick(model.nodes);
        const kind = random.pick([
            "crash",
            "crash",
            "crash",
            "wipe",
            "wipe running",
            "cut",
            "mend",
            "break",
            "freeze",
            "snapshot",
            "long log",
            "full disk",
            "refused login",
            "hang",
            "files",
            "signer",
            "token",
        ]);
        if (kind === "signer") return void (this.isSignerLost = this.hasOutsideSigner);
        if (kind === "token") return void (this.isTokenLost = this.desired.login === "password");
        if (!node) return;
        this.note(`${kind} ${node.id}`);
        this.count(kind);
        this.troubled.add(node.id);
        this.lookIsStale = true;
        if (kind === "crash" || kind === "wipe") {
            if (node.process) this.crashed.add(node.id);
            node.process = undefined;
        }
        if (kind.startsWith("wipe")) node.data = undefined;
        if (kind === "wipe" && random.chance(0.3)) {
            node.ticket = undefined;
            // Nothing anywhere then shows that a learner which never published itself has run.
            const member = model.memberOn(node.id);
            if (member?.isLearner && !member.started) this.hadData.delete(member.id);
        }
        if (kind === "cut") node.unreachable = "no route";
        if (kind === "refused login") this.refuseLogins(random.chance(0.7) ? model.nodes : [node]);
        if (kind === "hang" && node.process) model.hung.add(node.process);
        if (kind === "files" && node.ticket) this.count(this.changeFiles(node));
        if (kind === "break") model.broken.add(node.id);
        if (kind === "freeze") model.frozen.add(node.id);
        if (kind === "full disk") model.readOnly.add(node.id);
        if (kind === "snapshot") model.bySnapshot.add(node.id);
        if (kind === "long log") model.outgrowing.add(node.id);
        if (kind === "mend") {
            node.unreachable = node.fault = undefined;
            model.broken.delete(node.id);
            model.frozen.delete(node.id);
        }
    }

    /** What an operator, a configuration manager or a bad disk does to a node. A process that runs does not notice. */
    private changeFiles(node: ModelNode) {
        const kind = this.random.pick(FILE_FAULTS);
        this.note(kind);
        if (kind === "edited configuration") node.ticket = { ...node.ticket!, edited: true };
        if (kind === "damaged configuration") node.ticket = undefined;
        if (kind === "damaged CA file") node.damagedTrust = "client-ca.crt is damaged";
        if (kind === "damaged certificate") node.certificates = { state: "unusable", reason: "server.pem is damaged" };
        if (kind === "masked unit") node.drift = ["its unit is masked"];
        return kind;
    }

    refuseLogins(nodes: ModelNode[]) {
        for (const node of nodes) {
            node.fault = { kind: "login", evidence: "etcdserver: user name is empty" };
            this.troubled.add(node.id);
        }
    }

    wipe(id: string) {
        Object.assign(this.model.node(id), { process: undefined, data: undefined });
    }

    count(event: string) {
        this.seen.set(event, (this.seen.get(event) ?? 0) + 1);
    }

    note(...what: unknown[]) {
        this.notes.push([this.model.clock, ...what]);
    }

    get trace() {
        return this.notes.map((note) =>
            note.map((item) => (typeof item === "object" ? JSON.stringify(item) : item)).join(" "),
        );
    }

    private maybeFault() {
        if (this.random.chance(this.faultRate / 2)) this.fault();
    }

    /** What we send is judged, whether or not etcd would refuse it. */
    private judge(action: Action) {
        const member = "node" in action ? this.model.memberOn(action.node) : undefined;
        if (action.do === "promote" && member?.isLearner && !this.model.serves(member)) {
            this.violations.push("promise 2: a learner that does not serve was promoted");
        }
        if (action.do === "issue" && action.ticket.kind === "seeded") {
            const key = action.ticket.lineage!.at(-1)!;
            if (![this.desired.restore?.key, this.desired.recover].includes(key) || this.carriedOut.has(key))
                this.violations.push("promise 8: a new cluster that nobody asked for, or a second for one request");
        }
        if (action.do === "plant" && action.source !== undefined && this.servedAtLastLook)
            this.violations.push("promise 11: a cluster with a serving quorum was recovered");
        const broken = !this.lookIsStale && brokenBy(action, this.model, this.desired, this.troubled);
        if (broken && (this.inUse || !broken.startsWith("promise 8"))) this.violations.push(broken);
        this.model.refuse(action);
    }

    private commitLate() {
        const { late } = this;
        this.late = undefined;
        if (!late || !this.model.hasQuorum() || this.random.chance(0.3)) return;
        this.note(`commits late: ${JSON.stringify(late)}`);
        this.model.apply(late);
        this.lookIsStale = true;
    }
}
