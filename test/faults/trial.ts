// One operation, with one fault at one of its points.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Random } from "../simulation/random";
import { processes, until, type Cleanup } from "../support/scratch";
import type { Bed } from "./bed/bed";
import { holdersOf, membershipOf, type Node } from "./bed/nodes";
import { OPERATIONS, type Change, type Program } from "./operations";
import type { Operator, Run } from "./operators/operator";
import { END, type Target } from "./points";
import { Clients } from "./clients";
import { violationAt } from "./watchdog";

/** Where a run is held. `when` is "before" or "after". */
export type Moment = Record<"when" | "step" | "action" | "node", string> & Record<"pid" | "observations", number>;
export type Role = "joiner" | "follower" | "leader";

if (!process.env.FAULT_BED) throw new Error("The campaign needs namespaces of its own. Use `npm run test:faults`.");

const LASTS_MS = [1500, 7000, undefined];

export interface Fault {
    /** A script has nothing like it. */
    needsPulumi?: boolean;
    /** More flags for the run that meets it. */
    flags?: string[];
    /** While the provider is held. Returns how to lift it, or an error for the action to end with. */
    strike(trial: Trial, moment: Moment): Promise<(() => unknown) | string | void>;
    /** Between that run and the one that must converge. */
    afterwards?(trial: Trial): Promise<unknown> | void;
}

export class Trial {
    readonly violations: string[] = [];
    /** Each place where a fault could have come, in order. */
    readonly points: string[] = [];
    readonly notes: string[] = [];
    readonly change: Change;
    readonly bed: Bed;
    /** What the user asks for now. */
    program: Program | undefined;
    run!: Run;
    /** Those of a create begin before its first member starts. */
    clients: Clients | undefined;
    rival: Run | undefined;
    struck: Moment | undefined;
    /** The fault found no node to harm, or no call to drop. */
    isHarmless = false;
    /** It runs, and cannot count towards a quorum. A node that was killed counts once it answers again. */
    impaired: Node | undefined;
    /** One lost disk is a majority's only while one or two voters hold the data. */
    hasLostMajority = false;
    /** For that reason, or at the data that a destroy has left, and with the cure named. */
    hasStopped = false;
    answeredCalls = 0;
    private armed: { fault?: Fault; target?: Target } | undefined;
    private lift: () => unknown = () => {};
    /** A run may end before a slow fault has come in full. */
    private striking: unknown;
    private failsNewNode = false;
    private readonly seen = new Set<string>();
    private readonly held = new Set<number>();
    private readonly snapshot: string;

    private constructor(
        private readonly context: Cleanup,
        readonly operator: Operator,
        readonly operation: string,
        readonly random: Random,
    ) {
        this.bed = operator.bed;
        this.snapshot = join(this.bed.folder, "snapshot.db");
        this.change = OPERATIONS[operation](random, this.snapshot);
    }

    static async create(context: Cleanup, operator: Operator, operation: string, seed: number) {
        const trial = new Trial(context, operator, operation, new Random(seed));
        const server = createServer(async (request, response) => {
            const query = Object.fromEntries(new URL(request.url!, "http://tap").searchParams);
            const moment = { ...query, pid: +query.pid, observations: +(query.observations ?? 0) } as Moment;
            const fail = (error: Error) => void trial.violations.push(`the campaign failed: ${error.stack}`);
            response.end(await trial.meet(moment).catch(fail));
        });
        await once(server.listen(0, "127.0.0.1"), "listening");
        context.onTestFinished(async () => {
            server.close().closeAllConnections();
            await trial.lift();
        });

        // A destroy has the timeouts of the run before it.
        if (trial.change.from) await trial.succeed(trial.change.from, operation === "destroy");
        operator.env.TAP_PORT = String((server.address() as AddressInfo).port);
        return trial;
    }

    /** With no fault, it only finds the points. Returns the violations. */
    async play(fault?: Fault, target?: Target) {
        if (this.change.from) await this.startClients();
        this.program = this.change.to;
        this.armed = { fault, target };
        this.failsNewNode = fault?.flags?.includes("--continue-on-error") ?? false;
        await this.attempt(fault?.flags);
        this.armed = undefined;
        await this.striking;
        await this.lift();
        if (this.rival) this.note(`the second run ended with ${(await this.rival.ended).code}`);
        // A destroy that has come to erasing has given up the data, as it was asked to.
        if (this.operation === "destroy" && this.points.at(-1)?.endsWith(" erase")) await this.giveUpData();
        if (this.violations.length === 0) {
            await fault?.afterwards?.(this);
            // New timeouts would force an update, and leave Membership's diff nothing to find out.
            const isHasty = !fault?.afterwards && (await this.run.ended).code === 0;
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
        if (code === 0) return;
        const isOrphan = ({ pid }: { pid: number }) => this.held.has(pid);
        await until("all of it has ended", () => this.rival ?? !processes().some(isOrphan));
        await this.operator.tidyAfterFailure();
    }

    /** Where no node has that role now, the nearest thing to it that `fits`. Before there is any such node, none. */
    async victim(role: Role, moment: Moment, fits: (node: Node) => unknown = () => true) {
        const nodes = this.bed.nodes();
        const { voters = [], learners = [], leader } = (await membershipOf(this.bed)) ?? {};
        const acted = nodes.find(({ id }) => id === moment.node);
        const followers = voters.flatMap(({ node }) => (node && node.id !== leader?.id ? node : []));
        const joiner = learners.some(({ node }) => node?.id === acted?.id) ? acted : learners[0]?.node;
        const nearest = [{ joiner, follower: this.random.pick(followers), leader }[role], acted];
        const node = nearest.find((other) => other && fits(other)) ?? this.random.pick(nodes.filter(fits));
        this.isHarmless = !node;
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

    private async startClients() {
        const { context, bed, operation, random } = this;
        await bed.look?.();
        const snapshot = operation === "restore" ? this.snapshot : undefined;
        this.clients = await Clients.start(context, bed, random.below(2 ** 30), {
            snapshot,
            isFounded: operation !== "create",
        });
    }

    private async stopClients() {
        const { clients } = this;
        if (!clients) return;
        this.violations.push(...(await clients.stop()));
        this.answeredCalls += clients.history.operations.filter(({ ended }) => ended).length;
        this.clients = undefined;
    }

    private async check(failure: string, work: () => Promise<void>) {
        await work().catch((error: Error) => this.violations.push(`${failure}: ${error.message}`));
    }

    private async succeed(program: Program | undefined, isHasty = false) {
        this.run = await this.operator.start(program, { isHasty });
        const { code, output } = await this.run.ended;
        if (code !== 0) throw new Error(output);
    }

    private async converge(isHasty = false) {
        const { operator, program } = this;
        try {
            await this.succeed(program, isHasty);
        } catch (error) {
            // The restore that the program has is spent, and is no cure.
            const cure = program?.restore ? /recover: "|restore: \{.* id: "/ : /recover: "|restore: \{/;
            const hasEnded = this.operation === "destroy" && String(error).includes("still hold its data");
            this.hasStopped = (this.hasLostMajority || hasEnded) && cure.test(String(error));
            if (!this.hasStopped) throw error;
            return this.note("it names the recovery");
        }
        if (!program) return operator.expectNothingLeft();
        const urls = await operator.expectSettled(program, this.run);
        await this.clients?.verify(urls, "restore" in program);
    }

    private async meet(moment: Moment) {
        const { when, step, action, node, pid } = moment;
        this.held.add(pid);
        await this.bed.look?.();
        if (when === "before" && action === "start" && !this.clients) await this.startClients();
        this.clients?.history.hurry();
        const violation = await violationAt(this, moment);
        if (violation) {
            this.violations.push(violation);
            this.run.child.kill("SIGKILL");
        }
        if (action === "prepare" && this.failsNewNode && !this.bed.nodes().some(({ id }) => id === node)) {
            this.failsNewNode = false;
            this.note(`${node} fails to be made`);
            this.struck ??= moment;
            return "the campaign fails this node";
        }
        const point = `${when} ${step ? `${step}/` : ""}${action}`;
        // An action that is tried again is no new point.
        if (!this.armed || this.seen.has(`${point} ${node}`)) return undefined;
        this.seen.add(`${point} ${node}`);
        this.points.push(point);
        const { fault, target } = this.armed;
        if (!fault || !target?.isDue(this.points)) return undefined;

        [this.armed, this.struck] = [undefined, moment];
        this.note(`${point} ${node}`);
        const striking = fault.strike(this, moment);
        this.striking = striking.catch(() => {});
        const outcome = await striking;
        if (typeof outcome === "string") {
            this.isHarmless = point === END;
            return outcome;
        }
        const lasts = this.random.pick(LASTS_MS);
        const timer = lasts && setTimeout(() => this.lift(), lasts);
        this.lift = () => {
            clearTimeout(timer);
            this.impaired = undefined;
            // A machine takes a while to come back, and the next run waits for that.
            const lifting = this.check("the campaign failed", async () => void (await outcome?.()));
            this.lift = () => lifting;
            return lifting;
        };
        return undefined;
    }
}
