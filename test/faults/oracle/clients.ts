// Those who use the cluster during a trial, and what they can hold against it.
import { expect } from "vitest";
import { Random } from "../../simulation/random";
import { withClient, type Credentials } from "../../support/clients/client";
import type { Cleanup } from "../../support/system/scratch";
import { Witness } from "../../support/clients/witness";
import { History, violationsIn } from "./history";
import type { Bed } from "../bed/bed";
import type { Node } from "../bed/nodes";

const [IN_SNAPSHOT, AFTER_SNAPSHOT] = ["marks/in the snapshot", "marks/after it"];

export class Clients {
    private constructor(
        private readonly login: Credentials,
        readonly history: History,
        private readonly witness: Witness | undefined,
        private readonly isForRestore: boolean,
    ) {}

    /** For a restore, `save` first keeps the data as it is. The witness is for a cluster that must last. */
    static async start(
        context: Cleanup,
        bed: Bed,
        seed: number,
        { save, isFounded }: { save?: (node: Node) => Promise<unknown>; isFounded: boolean },
    ) {
        const node = bed.nodes().find(({ hasTicket }) => hasTicket)!;
        const { login } = node;
        if (save) {
            await node.ask((etcd) => etcd.put(IN_SNAPSHOT).exec());
            await save(node);
            await node.ask((etcd) => etcd.put(AFTER_SNAPSHOT).exec());
        }
        const urls = () => bed.nodes().flatMap((node) => (node.hasTicket ? node.clientUrl : []));
        const history = new History(urls, login, new Random(seed));
        context.onTestFinished(() => history.stop());
        const witness = save || !isFounded ? undefined : new Witness(context, urls(), login);
        // The watchdog checks the quorum, since it knows which members the fault has taken.
        if (witness) witness.outageExpected = true;
        return new Clients(login, history, witness, save !== undefined);
    }

    /** Once the cluster has settled. */
    async verify(urls: string[], isRestored: boolean) {
        if (this.witness) return this.witness.verifyWrites(urls);
        for (const url of this.isForRestore ? urls : []) {
            const marks = await withClient(url, this.login, (etcd) => etcd.getAll().prefix("marks/").keys());
            // A restore that was taken back may have been made already.
            expect(marks).toContain(IN_SNAPSHOT);
            if (isRestored) expect(marks).not.toContain(AFTER_SNAPSHOT);
        }
    }

    /** Returns the violations. */
    async stop() {
        await Promise.all([this.history.stop(), this.witness?.stop()]);
        return violationsIn(this.history.operations, Number(this.isForRestore));
    }
}
