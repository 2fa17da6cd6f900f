// One operation through the real CLI, with one fault at one of its actions.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect } from "vitest";
import { Random } from "../simulation/random";
import { killEtcdUnder, processes, until, type Cleanup } from "../support/scratch";
import { DESTROY, Stack, UP, type Outputs } from "../support/stack";
import type { Witness } from "../support/witness";
import type { Fault } from "./faults";
import { History, violationsIn } from "./history";
import { membershipOf, nodesOf, type Node } from "./nodes";
import { OPERATIONS, type Change, type Program } from "./operations";
import { violationAt } from "./watchdog";

/** Where the provider is held. `when` is "before" or "after" one of the reconciler's actions, or "driver". */
export type Moment = Record<"when" | "action" | "node", string> & Record<"pid" | "observations", number>;

/** For a run that meets a fault, which is free to fail. */
const HASTY = { join: "10s", start: "10s", change: "10s", lock: "20s", destroy: "10s" };
const LASTS_MS = [1500, 7000, undefined];

export class Trial {
    readonly violations: string[] = [];
    /** Each place where a fault could have come, in order. */
    readonly points: string[] = [];
    readonly notes: string[] = [];
    readonly change: Change;
    /** What the user asks for now. */
    program: Program | undefined;
    run!: ReturnType<Stack["start"]>;
    struck: Moment | undefined;
    /** It may run, and cannot count towards a quorum. */
    impaired: Node | undefined;
    hasLostData = false;
    private armed: { fault?: Fault; isDue: (point: string) => boolean } | undefined;
    private lift: () => unknown = () => {};
    private failsNewNode = false;
    private rival: Promise<unknown> | undefined;
    private readonly providers = new Set<number>();
    private readonly snapshot: string;

    private constructor(
        private readonly context: Cleanup,
        readonly stack: Stack,
        readonly operation: string,
        readonly random: Random,
    ) {
        this.snapshot = join(stack.folder, "snapshot.db");
        this.change = OPERATIONS[operation](random, this.snapshot);
    }

    static async create(context: Cleanup, operation: string, seed: number, mutant?: string) {
        const trial = new Trial(context, await Stack.create(context), operation, new Random(seed));
        const { stack } = trial;
        mkdirSync(stack.nodesFolder);
        execFileSync("mount", ["-t", "tmpfs", "-o", "size=4g", "nodes", stack.nodesFolder]);
        const server = createServer(async (request, response) => {
            const query = Object.fromEntries(new URL(request.url!, "http://tap").searchParams);
            const moment = { ...query, pid: +query.pid, observations: +query.observations } as Moment;
            response.end(
                await trial
                    .meet(moment)
                    .catch((error) => void trial.violations.push(`the campaign failed: ${error.stack}`)),
            );
        });
        await once(server.listen(0, "127.0.0.1"), "listening");
        context.onTestFinished(async () => {
            server.close().closeAllConnections();
            await trial.lift();
            await killEtcdUnder(stack.folder);
            execFileSync("umount", ["--lazy", stack.nodesFolder]);
        });
        stack.env.TAP_PORT = String((server.address() as AddressInfo).port);
        stack.env.NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "tap.cjs"))}`;

        if (trial.change.from) await trial.declare(trial.change.from, operation === "destroy").ok(...UP);
        stack.env.MUTANT = mutant;
        return trial;
    }

    /** With no fault, it only finds the points. Returns the violations. */
    async play(fault?: Fault, isDue: (point: string) => boolean = () => false) {
        const { stack, operation } = this;
        const first = this.change.from && (await stack.outputs());
        if (operation === "restore") await this.saveSnapshot(first!);
        const urls = () => nodesOf(stack).flatMap((node) => (node.hasTicket ? node.clientUrl : []));
        const history = first && new History(urls, first, new Random(this.random.below(2 ** 30)));
        this.context.onTestFinished(() => history?.stop());
        const witness = first && operation !== "restore" ? stack.witness(first) : undefined;
        // The watchdog checks the quorum, since it knows which members the fault has taken.
        if (witness) witness.outageExpected = true;

        this.program = this.change.to;
        this.armed = { fault, isDue };
        this.failsNewNode = fault?.flags?.includes("--continue-on-error") ?? false;
        await this.attempt(fault?.flags);
        this.armed = undefined;
        await this.lift();
        await this.rival;
        if (fault && this.violations.length === 0) {
            await fault.afterwards?.(this);
            await this.converge(witness);
        }
        await Promise.all([history?.stop(), witness?.stop()]);
        this.violations.push(
            ...(witness?.breaches ?? []),
            ...violationsIn(history?.operations ?? [], operation === "restore" ? 1 : 0),
        );
        if (fault && this.program && this.violations.length === 0) {
            this.program = undefined;
            await stack.destroy();
        }
        return this.violations;
    }

    /** A run that may fail, and must end. */
    async attempt(flags: string[] = []) {
        this.run = this.declare(this.program, true).start(...(this.program ? UP : DESTROY), ...flags);
        const { code } = await this.run.ended;
        this.note(`a run ended with ${code}`);
        if (code === 0) return;
        const isAlive = ({ pid }: { pid: number }) => this.providers.has(pid);
        await until("its provider has ended", () => !processes().some(isAlive));
        await this.stack.ok("cancel", "--yes");
    }

    /** Where no node has that role now, the nearest thing to it. */
    async victim(role: "joiner" | "follower" | "leader", moment: Moment) {
        const nodes = nodesOf(this.stack);
        const { voters = [], learners = [], leader } = (await membershipOf(this.stack)) ?? {};
        const acted = nodes.find(({ id }) => id === moment.node);
        const followers = voters.flatMap(({ node }) => (node && node.id !== leader?.id ? node : []));
        const joiner = learners.some(({ node }) => node?.id === acted?.id) ? acted : learners[0]?.node;
        this.impaired =
            { joiner, follower: this.random.pick(followers), leader }[role] ?? acted ?? this.random.pick(nodes);
        this.note(`on ${this.impaired.id}, of ${voters.length} voters`);
        return this.impaired;
    }

    /** From a copy of the state, as on another machine, so that only the cluster's own lock keeps the two apart. */
    async startRival() {
        const rival = await Stack.create(this.context);
        for (const file of [".pulumi/stacks", "index.js", "Pulumi.test.yaml"])
            cpSync(join(this.stack.folder, file), join(rival.folder, file), { recursive: true });
        Object.assign(rival.env, { TAP_PORT: this.stack.env.TAP_PORT, NODE_OPTIONS: this.stack.env.NODE_OPTIONS });
        const { ended, printed } = rival.start(...(this.program ? UP : DESTROY));
        let hasEnded = false;
        this.rival = ended.then(({ code }) => {
            hasEnded = true;
            this.note(`the second run ended with ${code}`);
        });
        await until("it is at work", () => hasEnded || /waiting for the lock|step \d/.test(printed.output));
    }

    note(line: string) {
        this.notes.push(line);
    }

    private async converge(witness?: Witness) {
        const { stack, program } = this;
        if (!program) return stack.destroy();
        const { code, output } = await this.declare(program).start(...UP).ended;
        // One lost disk is a majority's only while there are one or two voters.
        if (code !== 0 && this.hasLostData && /on \S+, of [012] voters/.test(this.notes.join())) {
            this.note("it names the recovery");
            return expect(output).toMatch(/recover: "|restore: \{/);
        }
        expect(code, output).toBe(0);
        const outputs = await stack.outputs();
        await stack.expectLive(outputs);
        expect(outputs.members).toHaveLength(program.size ?? 3);
        await stack.ok(...UP, "--expect-no-changes");
        await witness?.verify(outputs.clientUrls);
    }

    private async meet(moment: Moment) {
        const { when, action, node, pid } = moment;
        this.providers.add(pid);
        const violation = await violationAt(this, moment);
        if (violation) {
            this.violations.push(violation);
            this.run.child.kill("SIGKILL");
        }
        if (action === "prepare" && this.failsNewNode && !nodesOf(this.stack).some(({ id }) => id === node)) {
            this.failsNewNode = false;
            this.struck = moment;
            return "the campaign fails this node";
        }
        // An action that is tried again is no new point.
        const point = `${when} ${action} ${node}`;
        if (!this.armed || when === "driver" || this.points.includes(point)) return undefined;
        this.points.push(point);
        const { fault, isDue } = this.armed;
        if (!fault || !isDue(point)) return undefined;

        [this.armed, this.struck] = [undefined, moment];
        this.note(point);
        const outcome = await fault.strike(this, moment);
        if (typeof outcome === "string") return outcome;
        const lasts = this.random.pick(LASTS_MS);
        const timer = lasts && setTimeout(() => this.lift(), lasts);
        this.lift = () => {
            clearTimeout(timer);
            [this.lift, this.impaired] = [() => {}, undefined];
            return outcome?.();
        };
        return undefined;
    }

    private declare(program: Program | undefined, isHasty = false) {
        if (!program) return this.stack;
        const { dataDir = "first", ...args } = program;
        this.stack.platform = this.stack.local(dataDir);
        return this.stack.declare(JSON.stringify({ ...args, timeouts: isHasty ? HASTY : undefined }).slice(1, -1));
    }

    private saveSnapshot({ members }: Outputs) {
        const tls = join(this.stack.folderOf(members[0]), "tls");
        const login = [`--cacert=${tls}/client-ca.crt`, `--cert=${tls}/server.pem`, `--key=${tls}/server.pem`];
        execFileSync("etcdctl", [`--endpoints=${members[0].clientUrl}`, ...login, "snapshot", "save", this.snapshot], {
            stdio: "pipe",
        });
    }
}
