// etcd driven by a script, with no Pulumi and no reconciler: what the package is measured against.
import { setTimeout as sleep } from "node:timers/promises";
import { LocalDriver, type LocalOptions } from "../../drivers/local/driver";
import { Admin } from "../../etcd/client/admin";
import {
    foundingConfig,
    joiningConfig,
    trustFiles,
    type ConfigFile,
    type MemberConfig,
} from "../../etcd/config/config";
import { createLeafFiles } from "../../etcd/pki/certificates";
import type { Pki } from "../../etcd/pki/pki";
import { DEFAULT_VERSION } from "../../etcd/releases/versions";
import type { NodeSpec } from "../../spec/node-spec";

const DEADLINE_MS = 60_000;

interface BareNode {
    spec: NodeSpec;
    driver: LocalDriver;
    admin: Admin;
    tls: Record<string, string>;
    id: string;
}

export interface Style {
    pollMs: number;
    /** Every learner is added and has caught up before the first is promoted. */
    learnersFirst: boolean;
}

/** The fastest order that etcd allows. */
export const LIMIT: Style = { pollMs: 5, learnersFirst: true };
/** One learner at a time, as kubeadm joins members. */
export const BASELINE: Style = { pollMs: 500, learnersFirst: false };

export class BareCluster {
    /** When each was made, in milliseconds. */
    readonly promotions: number[] = [];
    private voters: BareNode[] = [];
    private readonly all: BareNode[] = [];

    constructor(
        private readonly pki: Pki,
        private style: Style,
    ) {}

    /** Certificates are made here, outside the timed part. */
    async prepare(specs: NodeSpec[]): Promise<BareNode[]> {
        const nodes = await Promise.all(
            specs.map(async (spec): Promise<BareNode> => {
                const driver = new LocalDriver(spec.options as LocalOptions);
                await driver.prepare(DEFAULT_VERSION);
                const admin = new Admin(await driver.reach("client"), { pki: this.pki });
                const { files } = await createLeafFiles(this.pki, spec);
                return { spec, driver, admin, tls: { ...trustFiles(this.pki), ...files }, id: "" };
            }),
        );
        this.all.push(...nodes);
        return nodes;
    }

    async found([first, ...others]: BareNode[]): Promise<void> {
        if (!first) throw new Error("A cluster needs a node.");
        const { style } = this;
        this.style = LIMIT;
        await this.start(first, (member) => foundingConfig(member, first.spec.id));
        await this.poll(() => first.admin.members());
        first.id = (await first.admin.status()).memberId;
        this.voters = [first];
        await this.join(others);
        this.style = style;
    }

    /** With `replacing`, an old voter leaves after each promotion, the leader last. */
    async join(nodes: BareNode[], { replacing = false } = {}): Promise<void> {
        const leaving = replacing ? [...this.voters] : [];
        if (this.style.learnersFirst) for (const node of nodes) await this.addLearner(node);
        for (const node of nodes) {
            if (!this.style.learnersFirst) await this.addLearner(node);
            await this.poll(() => this.leader.admin.promote(node.id));
            this.promotions.push(performance.now());
            await this.poll(() => node.admin.members());
            this.voters.push(node);
            const old = leaving.pop();
            if (old) await this.remove(old);
        }
    }

    close(): void {
        for (const { admin } of this.all) admin.close();
    }

    private get leader(): BareNode {
        const [leader] = this.voters;
        if (!leader) throw new Error("The cluster has no voter.");
        return leader;
    }

    private async addLearner(node: BareNode): Promise<void> {
        await this.poll(() => this.leader.admin.addLearner(node.spec.peerUrl));
        const members = await this.leader.admin.members();
        node.id = members.find(({ peerUrls }) => peerUrls.includes(node.spec.peerUrl))?.id ?? "";
        const peerUrls = members.flatMap((member) => member.peerUrls);
        const { raftIndex } = await this.leader.admin.status();
        await this.poll(async () => {
            // A first start can fail, if the peer that it asks has not applied the add yet.
            if (!(await node.driver.inspect()).running) await this.start(node, (m) => joiningConfig(m, peerUrls));
            if ((await node.admin.status()).appliedIndex < raftIndex) throw new Error("it is behind");
        });
    }

    private async remove(old: BareNode): Promise<void> {
        const wasLeader = old === this.leader;
        this.voters = this.voters.filter((voter) => voter !== old);
        if (wasLeader) await this.poll(() => old.admin.moveLeader(this.leader.id));
        await this.poll(() => this.leader.admin.remove(old.id));
    }

    private async start({ spec, driver, tls }: BareNode, config: (member: MemberConfig) => ConfigFile): Promise<void> {
        const member = { ...spec, layout: driver.layout, tls: true, version: DEFAULT_VERSION, settings: {} };
        await driver.writeTicket({ config: JSON.stringify(config(member)), version: DEFAULT_VERSION, tls });
        await driver.start(DEFAULT_VERSION);
    }

    private async poll(call: () => Promise<unknown>): Promise<void> {
        const deadline = performance.now() + DEADLINE_MS;
        for (;;) {
            try {
                await call();
                return;
            } catch (error) {
                if (performance.now() > deadline) throw error;
            }
            await sleep(this.style.pollMs);
        }
    }
}
