// Drives the reconciler from what a kit holds, with a keeper beside it. That costs a fraction of a Pulumi run.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Archive } from "../../../backups/archive";
import { optionsOf } from "../../../components/cluster/inputs";
import type { LocalOptions } from "../../../drivers/local/driver";
import { freePorts, reservationOf } from "../../../drivers/local/ports";
import { keepIdentity } from "../../../dynamic-providers/identity/kept";
import { SKIP_BACKUP } from "../../../dynamic-providers/words/overrides";
import { keeperKitOf } from "../../../reconciler/stored/keeper-kit";
import { parseArguments, parseOpenState, type OpenState } from "../../../spec/arguments";
import type { NodeSpec } from "../../../spec/node-spec";
import { DUTIES } from "../../../spec/parts/keeper";
import type { Spec } from "../../../spec/spec";
import type { Status } from "../../../spec/status";
import { revisionOf } from "../../support/backups/keeper";
import { EngineRun, specOf, type Resource } from "../../hooks/harness";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { until } from "../../support/system/waiting";
import type { DiskNeed } from "../bed/disk";
import { HASTY, LocalBed } from "../bed/local";
import type { Program } from "../operations";
import type { Operator, Run } from "../operators/operator";
import { startJob, type Job } from "./workers";

/** What the last run that finished has stored. */
type Stored = { spec?: Spec; status: Status; isEnded?: boolean };

const exists = ({ options }: NodeSpec) => existsSync((options as LocalOptions).folder);

export class KitOperator implements Operator {
    readonly env: NodeJS.ProcessEnv = { TAP_PORT: "", SKEW_MS: "0" };
    readonly keepsProcesses = true;
    keeper: (Job & { given: string }) | undefined;
    private readonly jobs: { actor: string; job: Job }[] = [];
    private stored: Stored = { status: {} };
    /** As it was before the operation. */
    private oldest: Stored | undefined;
    /** That of the stack which another has reclaimed the cluster from. */
    private superseded: Stored | undefined;
    private asked!: Spec;
    private pki: Resource<"Pki"> | undefined;
    private ownership: { owner: string; claimant?: string } = { owner: randomUUID() };
    private readonly slots = new Map<string, NodeSpec>();
    private readonly provisioned: NodeSpec[] = [];

    private constructor(readonly bed: LocalBed) {}

    static async create(context: Cleanup, needs: DiskNeed[] = []) {
        // Clean-ups run in reverse, so the ports are freed once the members have ended.
        context.onTestFinished(() => operator.freePorts());
        const operator = new KitOperator(new LocalBed(context, join(scratchFolder(context), "nodes"), needs));
        context.onTestFinished(() => operator.killAll());
        return operator;
    }

    get transcript() {
        return this.jobs.map(({ actor, job }) => `--- ${actor || "run"}\n${job.printed.output}`).join("");
    }

    /** Only a cluster that a run has finished has a kit. */
    get hasKit() {
        return this.stored.status.clusterId !== undefined;
    }

    async start(program: Program | undefined, { isHasty = false } = {}) {
        if (this.env.TAP_PORT) {
            this.oldest ??= this.stored;
            await this.startKeeper();
        }
        if (program) this.asked = await this.specOf(program, isHasty);
        const { asked } = this;
        return this.startRun(program, (status) => {
            this.stored = program ? { spec: asked, status } : { status: {}, isEnded: true };
        });
    }

    /** From a copy of the kit, so it stores nothing. */
    async startRival(program: Program | undefined) {
        const run = this.startRun(program);
        await until("it is at work", () => run.child.exitCode !== null || run.printed.output);
        return run;
    }

    /** As a Keeper's resources do, it starts a new one whenever its kit has changed. */
    async startKeeper() {
        const { spec, status } = this.stored;
        if (!spec) return;
        const kit = keeperKitOf(spec, status, { name: "keeper", duties: [...DUTIES] });
        const given = JSON.stringify([kit, this.env]);
        if (this.keeper?.given === given && this.keeper.child.exitCode === null) return;
        const isFirst = !this.keeper;
        await this.stopKeeper();
        this.keeper = { ...this.startJob("keeper", { kit }), given };
        if (isFirst && kit.backup) await this.savedRevision();
    }

    async savedRevision() {
        const { spec, status } = this.stored as Required<Stored>;
        const archive = new Archive(spec.backup!, {
            ...spec,
            token: spec.identity.token,
            clusterId: status.clusterId!,
        });
        const revision = await this.bed.nodes()[0].ask(revisionOf);
        const hasIt = async () => (await (await archive.changes()).list()).some(({ last }) => last >= revision);
        await until("the store has caught up", hasIt, 60_000, 500);
        return revision;
    }

    beginMaintenance(id: string, end: Date) {
        const { spec, status } = this.stored as Required<Stored>;
        const nodes = this.provisioned.filter((node) => node.id === id || spec.nodes.some((own) => own.id === node.id));
        const operation = { nodes: [id], until: end.toISOString() };
        const job = { spec: { ...spec, nodes, timeouts: HASTY }, status, intent: "begin-maintenance", operation };
        return this.startJob("maintenance", job);
    }

    /** The next runs are another stack's. */
    reclaim() {
        this.superseded = this.stored;
        this.ownership = { owner: randomUUID(), claimant: `other#${randomUUID()}` };
    }

    /** Whether there are nodes, and the state from before the operation knows none of them. */
    get hasOnlyNewNodes() {
        return this.provisioned.some(exists) && !this.oldest!.spec?.nodes.some(exists);
    }

    loadOldState() {
        this.stored = this.oldest!;
    }

    async killAll() {
        await Promise.all(this.jobs.map(({ job }) => (job.child.kill("SIGKILL"), job.ended)));
    }

    async interrupt({ child }: Run) {
        child.kill("SIGINT");
    }

    async expectSettled(program: Program, run: Run) {
        if (run.printed.output.includes("takes the step")) {
            const { code, output } = await (await this.start(program)).ended;
            expect([code, output]).toEqual([0, expect.not.stringContaining("takes the step")]);
        }
        if (this.superseded) {
            const { output } = await this.startJob("earlier stack", { ...this.superseded, intent: "destroy" }).ended;
            // With all its nodes gone, it has no way to the cluster, and nothing to end.
            if (this.superseded.spec!.nodes.some(exists)) expect(output).toContain("[reclaimed]");
            else expect(output).toBe("");
        }
        const urls = this.asked.nodes.map(({ clientUrl }) => clientUrl).sort();
        await this.bed.expectVoters(urls, this.asked.version);
        return urls;
    }

    async expectNothingLeft() {
        await this.stopKeeper();
        this.bed.expectEmpty();
    }

    /** A campaign makes more nodes than there are ports. */
    private async freePorts() {
        for (const { options } of this.provisioned)
            await freePorts(reservationOf((options as LocalOptions).ports.client));
    }

    private async stopKeeper() {
        this.keeper?.stop();
        await this.keeper?.ended;
    }

    private startRun(program: Program | undefined, onStatus?: (status: Status) => void) {
        const { spec, status, isEnded } = this.stored;
        const wanted = program ? this.asked.nodes : [];
        const erase = this.provisioned.filter((node) => !wanted.includes(node) && exists(node));
        const prepare = wanted.filter((node) => !exists(node) || (spec && spec.version !== this.asked.version));
        const intent = program ? "converge" : isEnded ? undefined : "destroy";
        // The stored spec is the earlier stack's until a reclaim has finished, which is after it has taken the cluster.
        const isTaken =
            this.stored === this.superseded && this.bed.nodes().some((node) => node.knowsOf(this.ownership.claimant!));
        return this.startJob(
            "",
            {
                spec: !program && spec && !isTaken ? spec : this.asked,
                status,
                intent,
                prepare,
                erase,
                skipBackup: SKIP_BACKUP in this.env,
            },
            onStatus,
        );
    }

    private startJob(actor: string, request: object, onStatus?: (status: Status) => void) {
        const job = startJob({ ...request, env: { ...this.env, TAP_ACTOR: actor } }, onStatus);
        this.jobs.push({ actor, job });
        return job;
    }

    private async specOf({ dataDir = "first", size = 3, replace = [], ...args }: Program, isHasty: boolean) {
        const given = { ...args, options: optionsOf(args), timeouts: isHasty ? HASTY : undefined };
        const { options, ...open } = parseOpenState(given) as OpenState;
        const authorities = options.authorities.map((name) => ({ name }));
        this.pki = await new EngineRun().register("Pki", { tls: true, authorities }, this.pki);
        const { identity } = keepIdentity<Pick<Spec, "identity">>(this.stored.spec ?? {}, this.pki.state) as Spec;
        const nodes = [];
        for (let slot = 0; slot < size; slot++) nodes.push(await this.nodeAt(dataDir, slot, replace));
        const { owner, claimant } = this.ownership;
        const data = {
            ...parseArguments({ backup: args.backup, restore: args.restore }),
            slug: "main",
            stack: "shop.prod",
        };
        return {
            ...data,
            ...options,
            ...open,
            isBackupByKeeper: true,
            nodes,
            owner,
            identity: { ...identity, claimant },
        } as Spec;
    }

    private async nodeAt(place: string, slot: number, replace: string[]) {
        const known = this.slots.get(`${place} ${slot}`);
        const isKept = known && (exists(known) || this.stored.spec?.nodes.includes(known));
        if (isKept && !replace.includes(known.name)) return known;
        const name = `main-${slot}-${this.provisioned.length}`;
        const inputs = { name, host: "127.0.0.1", dataDir: join(this.bed.nodesFolder, place) };
        const node = specOf(await new EngineRun().register("LocalNode", inputs), true);
        this.slots.set(`${place} ${slot}`, node);
        this.provisioned.push(node);
        return node;
    }
}
