// A proxy knows the members that it was started with, and learns others once a second. So the old members must not all
// leave until each proxy has found one that stays.
import type { Observed } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import { speaker } from "../context";
import { askStatus } from "../observe/probe";
import { Fleet, type NodeLink } from "../run/fleet";
import type { Job } from "../run/job";

/** Many times what a proxy needs to learn the members. After this, a proxy that does not answer is not waited for. */
const PATIENCE_MS = 10_000;

export class LaggingProxies {
    private readonly fleet: Fleet;
    /** The ids of the proxies that need not be waited for any more. */
    private readonly cleared = new Set<string>();
    private readonly silentSince = new Map<string, number>();

    constructor(private readonly job: Job) {
        this.fleet = new Fleet(job.spec.identity, job.context);
    }

    /** The name of a proxy that has not been seen to serve from a voter that stays, if a voter is to leave. */
    async find(proxies: NodeSpec[], { quorum }: Observed): Promise<string | undefined> {
        const voters = quorum?.members.filter(({ isLearner }) => !isLearner) ?? [];
        const staying = voters.filter(({ node = "" }) => this.job.desired.nodes.includes(node)).map(({ id }) => id);
        if (staying.length === 0 || staying.length === voters.length) return undefined;
        this.fleet.add(proxies);
        const unproven = proxies.filter(
            ({ id, name }) => !this.cleared.has(id) && !this.job.context.forceDeleted?.includes(name),
        );
        await Promise.all(unproven.map(({ id }) => this.ask(this.fleet.link(id), staying, voters.length)));
        return unproven.find(({ id }) => !this.cleared.has(id))?.name;
    }

    close(): Promise<void> {
        return this.fleet.close();
    }

    private async ask(link: NodeLink, staying: string[], voterCount: number): Promise<void> {
        const { id, name } = link.spec;
        // A proxy sends each call to the next member in turn, and the answer's header names that member.
        for (let calls = 0; calls < voterCount && !this.cleared.has(id); calls++) {
            const answer = await askStatus(link);
            if (answer) this.silentSince.delete(id);
            if (answer && staying.includes(answer.status.memberId)) this.cleared.add(id);
            if (answer) continue;

            const since = this.silentSince.get(id) ?? performance.now();
            this.silentSince.set(id, since);
            if (performance.now() - since < PATIENCE_MS && !(await isStopped(link))) return;
            const warn = speaker(this.job.context, "warning");
            // A front end that has yet to declare its proxies has not passed their logins.
            const doubt = this.job.spec.declared?.isPartial ? ", or this run has no login for it yet" : "";
            warn(`The proxy ${name} does not answer${doubt}, so members leave without waiting for it.`);
            this.cleared.add(id);
        }
    }
}

function isStopped(link: NodeLink): Promise<boolean> {
    return link
        .driver()
        .then(async (driver) => !(await driver.inspect()).running)
        .catch(() => false);
}
