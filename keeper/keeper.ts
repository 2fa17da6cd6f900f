// The keeper's loop: glance at etcd, look at the nodes when that may pay, and call the reconciler when there is work.
import { messageOf } from "../base/errors";
import type { Connections } from "../drivers/connections";
import { fingerprintOf } from "../etcd/pki/pki";
import { isEnd, type End, type Step } from "../planner/decisions";
import { next } from "../planner/next";
import { repairOf } from "../planner/rules/keeping/duties";
import { suspectsOf } from "../planner/rules/members/corruption";
import { isShown, wordsOf } from "../planner/table";
import type { Keeping, Repair } from "../planner/desired";
import { nodeIn, viewOf, type View } from "../planner/view";
import type { Sighting } from "../reconciler/observe/observe";
import type { Outcome } from "../reconciler/outcome";
import { reconcile } from "../reconciler/reconcile";
import { stateOf } from "../reconciler/report/states";
import { desiredOf } from "../reconciler/run/job";
import { isInForce } from "../reconciler/stored/records";
import type { KeeperKit } from "../spec/keeper-kit";
import { authoritiesOf } from "../spec/spec";
import { pause } from "../base/until";
import { givenUpAmong, isSameRepair, restingAmong, retryTimeOf } from "./back-off";
import type { Backups } from "./backups/backups";
import { deedOf } from "./deeds";
import { KeeperJournal } from "./journal";
import { Lookout } from "./lookout";
import { Metrics } from "./metrics";
import { Reporter } from "./reporter";
import { conditionOf } from "./words";

const GLANCE_MS = 2000;
/** Some faults show only on a node, such as files that were deleted under a running member. */
const LOOK_AT_LEAST_EVERY_MS = 60_000;
/** Comparing the members' hashes reads every database whole. */
const AUDIT_MS = 3600_000;
const LONGEST_STALEMATE_MS = 15 * 60_000;
/** Longer than a round in which every call times out. */
const STUCK_MS = 5 * 60_000;

export interface Surroundings {
    connect(): Connections;
    /** Takes a line of JSON. */
    write(line: string): void;
    signal: AbortSignal;
}

/** Returns once the signal is aborted. */
export function keep(kit: KeeperKit, surroundings: Surroundings): Promise<void> {
    return new Keeper(kit, surroundings).run();
}

class Keeper {
    private readonly lookout: Lookout;
    private readonly journal: KeeperJournal;
    private readonly metrics: Metrics;
    private readonly reporter: Reporter;
    private backups: Backups | undefined;
    private statusSummary = "";
    /** These four are in milliseconds since 1970. */
    private changedAt = 0;
    private nextLookAt = 0;
    private nextAuditAt = 0;
    private roundBegan = Date.now();
    private isHealing = false;
    /** The last call of the reconciler, if it could take no step. */
    private lastFruitlessRun: { question: string; outcome: Outcome; since: number; until: number } | undefined;

    constructor(
        private readonly kit: KeeperKit,
        private readonly surroundings: Surroundings,
    ) {
        this.lookout = new Lookout(kit, () => surroundings.connect());
        this.journal = new KeeperJournal(this.lookout);
        // The reconciler has deadlines of its own.
        this.metrics = new Metrics(kit.spec.slug, () => this.isHealing || Date.now() - this.roundBegan < STUCK_MS);
        this.reporter = new Reporter(kit, this.lookout, this.metrics, (line) => {
            surroundings.write(line);
        });
    }

    async run(): Promise<void> {
        const {
            reporter,
            surroundings: { signal },
        } = this;
        reporter.log({
            level: "info",
            event: "start",
            message: `Its duties: ${
                this.keeping()
                    .duties.filter((duty) => duty !== "backup" || this.kit.backup)
                    .join(", ") || "none"
            }.`,
        });
        const { kit, lookout, metrics } = this;
        const { backup } = kit;
        // Most keepers never need this code, or the memory for it.
        this.backups =
            backup &&
            new (await import("./backups/backups.js")).Backups({ ...kit, backup }, lookout, reporter, metrics);
        const backingUp = this.backups?.run(signal);
        while (!signal.aborted) {
            this.roundBegan = Date.now();
            await this.round().catch((error: unknown) => {
                if (!signal.aborted) reporter.state({ state: "error", message: messageOf(error) });
            });
            await pause(GLANCE_MS, signal);
        }
        reporter.log({ level: "info", event: "stop", message: "It was asked to stop." });
        await backingUp;
        this.metrics.close();
        await reporter.close();
        await this.lookout.close();
    }

    private async round(): Promise<void> {
        const { lookout, journal } = this;
        const statusSummary = await lookout.glance();
        if (statusSummary !== this.statusSummary)
            [this.statusSummary, this.changedAt, this.nextLookAt] = [statusSummary, Date.now(), 0];
        if (Date.now() < this.nextLookAt) return;
        // The longer a state has lasted, the less likely it is to change in the next moment.
        this.nextLookAt = Date.now() + Math.min(LOOK_AT_LEAST_EVERY_MS, (Date.now() - this.changedAt) / 4);

        const faults = await this.serveMetricsAndRenewLogin();
        const sighting = await lookout.look();
        this.metrics.saw(sighting);
        if (sighting.stored && sighting.clusterId === this.kit.status.clusterId) this.backups?.learn(sighting.stored);
        await journal.learn(sighting.stored?.journal);
        const outcome = await this.answer(sighting);
        this.nextLookAt = Math.min(this.nextLookAt, ...this.dueTimes(sighting));

        const unseen = outcome.view.nodes.filter(({ wanted, inspection }) => wanted && inspection !== "seen");
        this.reporter.state(conditionOf(outcome), {
            givenUp: givenUpAmong(journal.attempts).length,
            faults: [...faults, ...unseen.map((node) => `${node.name} ${stateOf(node)}`.replace(/ \(.*/s, ""))],
        });
    }

    /** Returns what has failed. Neither failure keeps the keeper from its duties yet. */
    private async serveMetricsAndRenewLogin(): Promise<string[]> {
        const faults = await Promise.all([
            this.metrics.listen(this.kit.metrics).then(
                () => [],
                (error: unknown) => `its metrics are not served: ${messageOf(error)}`,
            ),
            this.lookout.renewLogin().then(
                () => [],
                (error: unknown) => `its own certificate is not renewed: ${messageOf(error)}`,
            ),
        ]);
        return faults.flat();
    }

    /** Calls the reconciler if it has something to do or to check. */
    private async answer({ observed }: Sighting): Promise<Outcome> {
        const { spec, status } = this.lookout.job;
        const asked = { ...spec, authorities: authoritiesOf(spec.identity) };
        const view = viewOf(observed, desiredOf(asked, status, { intent: "keep", keeping: this.keeping() }));
        const decision = next(view);
        if (isEnd(decision) && !this.needsAudit(decision)) {
            this.lastFruitlessRun = undefined;
            return { ...decision, view, logs: {} };
        }

        // Each call reads every database, so one that has changed nothing is repeated ever more rarely.
        const question = JSON.stringify([decision, this.statusSummary, view.desired.keeping]);
        const earlier = this.lastFruitlessRun?.question === question ? this.lastFruitlessRun : undefined;
        if (earlier && Date.now() < earlier.until) return earlier.outcome;
        const begun: Repair[] = [];
        const outcome = await this.heal(begun);
        const since = earlier?.since ?? Date.now();
        const until = Date.now() + Math.min(LONGEST_STALEMATE_MS, (Date.now() - since) / 2);
        this.lastFruitlessRun = begun.length === 0 ? { question, outcome, since, until } : undefined;
        return outcome;
    }

    /** Only the members' hashes tell what to do about a CORRUPT alarm. */
    private needsAudit(end: End): boolean {
        const isFree = end.code === "done" || (end.code === "held" && end.hold === "unhealed");
        return end.code === "alarm" || (isFree && Date.now() >= this.nextAuditAt);
    }

    /** Adds to `begun` each repair that it begins. */
    private async heal(begun: Repair[]): Promise<Outcome> {
        const { kit, reporter, journal } = this;
        const { spec, status, context } = this.lookout.job;
        const beforeStep = async (step: Step, view: View): Promise<void> => {
            if (isShown(step)) {
                const words = wordsOf(step, view);
                reporter.step(step.kind, words, "node" in step ? nodeIn(view, step.node) : undefined);
                reporter.state({ state: "repairing", message: words });
            }
            const repair = repairOf(step, view);
            if (!repair || begun.some((other) => isSameRepair(other, repair))) return;
            begun.push(repair);
            await journal.begin(repair);
        };
        this.isHealing = true;
        const { outcome } = await reconcile(spec, status, {
            ...context,
            intent: "keep",
            keeping: this.keeping(),
            beforeStep,
            signal: this.surroundings.signal,
            onEvent({ level, message }) {
                if (level !== "status") reporter.log({ level, event: "note", message });
            },
        }).finally(() => (this.isHealing = false));

        // A difference shows only in an audit, so while one lasts an audit stays due.
        if (outcome.view.quorum)
            this.nextAuditAt = suspectsOf(outcome.view).suspects.length > 0 ? 0 : Date.now() + AUDIT_MS;
        for (const repair of begun) {
            const deed = deedOf(kit.name, repair, outcome);
            reporter.deed(deed, repair.node);
            await journal.end(repair, deed);
        }
        return outcome;
    }

    private keeping(): Keeping {
        const { duties, moveAfterMs, isPaused, identity } = this.kit;
        const { spec, pause } = this.lookout;
        return {
            spec,
            fingerprints: identity.pki?.authorities.map(fingerprintOf) ?? [],
            duties,
            moveAfterMs,
            isPaused: isPaused === true || isInForce(pause),
            backingOff: restingAmong(this.journal.attempts, Date.now()),
        };
    }

    /** The times at which there will be work that no glance would show. */
    private dueTimes({ inspections }: Sighting): number[] {
        const renewals = [...inspections.values()].flatMap(({ file }) => file?.validity?.renewAt ?? []);
        return [...renewals, ...this.journal.attempts.map(retryTimeOf)].filter((time) => time > this.roundBegan);
    }
}
