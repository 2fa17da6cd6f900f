// One operation, with its faults.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { SKIP_BACKUP } from "../../dynamic-providers/words/overrides";
import { Random } from "../simulation/random";
import { processes } from "../support/system/processes";
import type { Cleanup } from "../support/system/scratch";
import { until } from "../support/system/waiting";
import type { Bed } from "./bed/bed";
import type { DiskNeed } from "./bed/disk";
import { holdersOf, type Node } from "./bed/nodes";
import { OPERATIONS, type Change, type Program } from "./operations";
import type { Operator, Run } from "./operators/operator";
import { Clients } from "./oracle/clients";
import { Harmed } from "./oracle/harmed";
import { Watchdog } from "./oracle/watchdog";
import { END } from "./points";
import { Lasting, now, Schedule, type Moment, type Timing } from "./strikes";

export type Role = "joiner" | "follower" | "leader";

if (!process.env.FAULT_BED) throw new Error("The campaign needs namespaces of its own. Use `npm run test:faults`.");

const BETWEEN_RUNS: Moment = { when: "between", step: "", action: "runs", node: "", actor: "", observedAt: 0 };

export interface Fault {
    /** A script has nothing like it. */
    needsPulumi?: boolean;
    needsOfDisk?: DiskNeed;
    /** More flags for the run that meets it. Such a fault can only be a trial's first. */
    flags?: string[];
    /** It is lifted only before the run that must converge. */
    outlastsRun?: boolean;
    /** While a process is held. Returns how to lift it, or an error for the action to end with. */
    strike(trial: Trial, moment: Moment): Promise<(() => unknown) | string | void>;
    /** After the run that has met it. */
    afterwards?(trial: Trial): Promise<unknown> | void;
}

export type Strike = Timing & { fault: Fault };

export class Trial {
    readonly violations: string[] = [];
    /** Each place where the first fault could have come, in order. */
    readonly points: string[] = [];
    readonly notes: string[] = [];
    readonly change: Change;
    readonly bed: Bed;
    readonly harmed: Harmed;
    /** Other runs that a fault has started. */
    readonly rivals: Run[] = [];
    /** Where each fault has come. */
    readonly struck: Moment[] = [];
    /** What the user asks for now. */
    program: Program | undefined;
    run!: Run;
    /** How many faults found no node to harm, or no call to drop. */
    harmless = 0;
    /** With the data of a majority lost or destroyed, and with the cure named. */
    hasStopped = false;
    /** It has replaced a member with damaged files, as the error had advised. */
    hasReplaced = false;
    answeredCalls = 0;
    /** Those of a create begin before its first member starts. */
    private clients: Clients | undefined;
    private schedule = new Schedule<Strike>([]);
    private readonly lasting: Lasting;
    private readonly watchdog: Watchdog;
    /** The faults of this run. It may end before a slow one has come in full. */
    private readonly coming: { fault: Fault; done: Promise<unknown> }[] = [];
    private failsNewNode = false;
    private failedNode: Moment | undefined;
    /** The furthest that a destroy has come. Once it has finished or is erasing, it has given up the data, as it was asked to. */
    private destroyed: "nothing" | "some members" | "the data" = "nothing";
    /** When each process of a run was first held. */
    private readonly held = new Map<number, number>();

    private constructor(
        private readonly context: Cleanup,
        readonly operator: Operator,
        readonly operation: string,
        readonly random: Random,
    ) {
        this.bed = operator.bed;
        this.change = OPERATIONS[operation](random, this.bed.folder);
        this.harmed = new Harmed(this.bed);
        this.lasting = new Lasting(random);
        const kind = { isCreate: operation === "create", isRestore: this.change.save !== undefined };
        this.watchdog = new Watchdog(this.bed, this.harmed, kind);
    }

    static async create(context: Cleanup, operator: Operator, operation: string, seed: number) {
        const trial = new Trial(context, operator, operation, new Random(seed));
        const server = createServer(async (request, response) => {
            const fail = (error: Error) => void trial.violations.push(`the campaign failed: ${error.stack}`);
            response.end(await trial.meet(trial.momentOf(request.url!)).catch(fail));
        });
        await once(server.listen(0, "127.0.0.1"), "listening");
        context.onTestFinished(async () => {
            server.close().closeAllConnections();
            await trial.lasting.liftAll();
        });

        // A destroy has the timeouts of the run before it.
        if (trial.change.from) await trial.succeed(trial.change.from, operation === "destroy");
        operator.env.TAP_PORT = String((server.address() as AddressInfo).port);
        return trial;
    }

    /** With no fault, it only finds the points. Returns the violations. */
    async play(...strikes: Strike[]) {
        if (this.change.from) await this.startClients();
        this.program = this.change.to;
        this.schedule = new Schedule(strikes);
        const flags = strikes[0]?.fault.flags;
        this.failsNewNode = flags?.includes("--continue-on-error") ?? false;
        await this.runWithFaults(flags);
        while (!this.schedule.isOver && this.struck.length > 0 && this.violations.length === 0)
            await this.runWithFaults();
        await this.lasting.liftAll();
        if (this.violations.length === 0) {
            // New timeouts would force an update, and leave Membership's diff nothing to find out.
            const isHasty = !strikes.some(({ fault }) => fault.afterwards) && (await this.run.ended).code === 0;
            await this.check("it did not converge", () => this.converge(isHasty));
        }
        await this.stopClients();
        if (this.program && this.violations.length === 0) {
            this.program = undefined;
            await this.check("the destroy did not finish", () => this.converge());
        }
        return this.violations;
    }

    /** A run that may fail, and must end. */
    async attempt(flags: string[] = []) {
        this.run = await this.operator.start(this.program, { isHasty: true, flags });
        const { code } = await this.run.ended;
        this.note(`a run ended with ${code}`);
        if (!this.program && code === 0) this.destroyed = "the data";
        if (!this.program && this.destroyed === "the data") await this.giveUpData();
        if (code === 0) return;
        await this.awaitOrphans();
        await this.operator.tidyAfterFailure?.();
    }

    /** Where no node has that role now, the nearest thing to it that `fits`. Before there is any such node, none. */
    async victim(role: Role, moment: Moment, fits: (node: Node) => unknown = () => true) {
        const nodes = this.bed.nodes();
        const { voters = [], learners = [], leader } = (await this.harmed.membership()) ?? {};
        const acted = nodes.find(({ id }) => id === moment.node);
        const followers = voters.flatMap(({ node }) => (node && node.id !== leader?.id ? node : []));
        const joiner = learners.some(({ node }) => node?.id === acted?.id) ? acted : learners[0]?.node;
        const nearest = [{ joiner, follower: this.random.pick(followers), leader }[role], acted];
        const node = nearest.find((other) => other && fits(other)) ?? this.random.pick(nodes.filter(fits));
        if (!node) this.harmless++;
        this.note(`on ${node?.id ?? "no node"}, of ${voters.length} voters`);
        const holders = voters.length > 0 ? voters.map((voter) => voter.node) : holdersOf(this.bed);
        const isNeeded = holders.length <= 2 && holders.some((holder) => holder?.id === node?.id);
        return node && { node, isNeeded };
    }

    note(line: string) {
        this.notes.push(line);
    }

    /** A cluster that is founded after this gets new clients. Its id may be the old one's, so they could not tell. */
    async giveUpData() {
        this.note("its data is given up");
        await this.stopClients();
    }

    private async runWithFaults(flags?: string[]) {
        const earlier = this.struck.length;
        this.schedule.beginRun();
        await this.attempt(flags);
        this.schedule.endRun();
        // A new node that has failed is the fault, if the run has ended before the rest of it could come.
        if (this.failedNode && this.struck.length === 0) {
            this.schedule.take();
            this.struck.push(this.failedNode);
        }
        // The repair had too little to do, so the fault comes before another run.
        if (earlier > 0 && this.struck.length === earlier) {
            await this.bed.look?.();
            await this.strike(this.schedule.take().fault, BETWEEN_RUNS);
            await this.attempt();
        }
        const faults = this.coming.splice(0);
        await Promise.all(faults.map(({ done }) => done));
        await this.lasting.liftAfterRun();
        for (const { ended } of this.rivals.splice(0)) this.note(`the other run ended with ${(await ended).code}`);
        for (const { fault } of this.violations.length === 0 ? faults : []) await fault.afterwards?.(this);
    }

    private async startClients() {
        const { context, bed, operation, random, change, operator } = this;
        await bed.look?.();
        await operator.startKeeper?.();
        this.clients = await Clients.start(context, bed, random.below(2 ** 30), {
            save: change.save && ((node) => change.save!(node, () => operator.savedRevision!())),
            isFounded: operation !== "create",
        });
    }

    private async stopClients() {
        const { clients } = this;
        if (!clients) return;
        this.clients = undefined;
        this.violations.push(...(await clients.stop()));
        this.answeredCalls += clients.history.operations.filter(({ ended }) => ended).length;
    }

    private async awaitOrphans() {
        if (this.operator.keepsProcesses) return;
        const isOrphan = ({ pid }: { pid: number }) => this.held.has(pid);
        await until("all of it has ended", () => this.rivals.length > 0 || !processes().some(isOrphan));
    }

    private async check(failure: string, work: () => Promise<void>) {
        await work().catch((error: Error) => this.violations.push(`${failure}: ${error.message}`));
    }

    private async succeed(program: Program | undefined, isHasty = false) {
        this.run = await this.operator.start(program, { isHasty });
        const { code, output } = await this.run.ended;
        if (code !== 0) throw new Error(output);
    }

    private async converge(isHasty = false): Promise<void> {
        const { operator, program, harmed } = this;
        try {
            await this.succeed(program, isHasty);
        } catch (error) {
            const [, name] = /add "(\S+)" to the cluster's `replace`/.exec(String(error)) ?? [];
            const { replace = [] } = program ?? {};
            if (program && !replace.includes(name) && [...harmed.damaged].some((id) => id.startsWith(`${name}-`))) {
                this.note(`it advises replacing ${name}`);
                [this.program, this.hasReplaced] = [{ ...program, replace: [...replace, name] }, true];
                return this.converge();
            }
            // The last snapshot cannot be taken of data that is lost.
            if (this.hasStopped && String(error).includes(`${SKIP_BACKUP}=true`) && !operator.env[SKIP_BACKUP]) {
                operator.env[SKIP_BACKUP] = "true";
                return this.converge();
            }
            // The restore that the program has is spent, and is no cure.
            const cure = program?.restore ? /recover: "|restore: \{.* id: "/ : /recover: "|restore: \{/;
            // A destroy that was cut short may have ended the cluster, and then the data is still on its nodes.
            const isHalfDestroyed = this.destroyed !== "nothing" && String(error).includes("still hold its data");
            const isErased = this.destroyed === "the data" && String(error).includes("no node holds");
            const isLost = (isHalfDestroyed || isErased || harmed.hasLostMajority) && !(await harmed.membership());
            if (!isLost || !cure.test(String(error))) throw error;
            this.hasStopped = true;
            return this.note("it names the recovery");
        }
        if (!program) return operator.expectNothingLeft();
        const urls = await operator.expectSettled(program, this.run);
        await this.clients?.verify(urls, "restore" in program);
    }

    private momentOf(url: string) {
        const { pid, observedAt, ...query } = Object.fromEntries(new URL(url, "http://tap").searchParams);
        if (!this.held.has(+pid)) this.held.set(+pid, now());
        // The script does not say when it looks.
        return { ...query, pid: +pid, observedAt: Number(observedAt ?? this.held.get(+pid)) } as Moment;
    }

    private async meet(moment: Moment) {
        const { when, step, action, node, actor } = moment;
        await this.bed.look?.();
        if (when === "before" && action === "start" && !this.clients && this.program) await this.startClients();
        if (step === "end" && this.destroyed === "nothing") this.destroyed = "some members";
        if (action === "erase" && !this.program) this.destroyed = "the data";
        this.clients?.history.hurry();
        const violation = this.program && (await this.watchdog.violationAt(moment));
        this.harmed.follow(moment);
        if (violation) {
            this.violations.push(actor ? `${violation}, by the ${actor}` : violation);
            this.run.child.kill("SIGKILL");
        }
        if (action === "prepare" && this.failsNewNode && !this.bed.nodes().some(({ id }) => id === node)) {
            this.failsNewNode = false;
            this.note(`${node} fails to be made`);
            this.failedNode = moment;
            return "the campaign fails this node";
        }
        const point = `${when} ${step ? `${step}/` : ""}${action}`;
        const isFirst = this.struck.length === 0;
        if ((isFirst && actor) || !this.schedule.pass(point, node)) return undefined;
        if (isFirst) this.points.push(point);
        let error: string | undefined;
        for (let due; (due = this.schedule.takeDue());) error = (await this.strike(due.fault, moment)) ?? error;
        return error;
    }

    private async strike(fault: Fault, moment: Moment) {
        const { when, step, action, node, actor } = moment;
        this.struck.push(moment);
        this.note([actor, when, step ? `${step}/${action}` : action, node].filter(Boolean).join(" "));
        const striking = this.harmed.during(async () => {
            const outcome = await fault.strike(this, moment);
            if (typeof outcome === "function")
                this.lasting.add(
                    () => this.check("the campaign failed", async () => void (await outcome())),
                    fault.outlastsRun,
                );
            return typeof outcome === "string" ? outcome : undefined;
        });
        this.coming.push({ fault, done: striking.catch(() => {}) });
        const error = await striking;
        if (error && (moment === BETWEEN_RUNS || `${when} ${action}` === END)) this.harmless++;
        return error;
    }
}
