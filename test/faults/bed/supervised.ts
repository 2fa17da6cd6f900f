import { rmSync } from "node:fs";
import { processes, signalIfAlive } from "../../support/system/processes";
import { until } from "../../support/system/waiting";
import { Node } from "./nodes";

export const ended = (pid: number | undefined) =>
    until(`the process ${pid} has ended`, () => !processes().some((other) => other.pid === pid));

/** A node whose etcd is started again whenever it dies, by a kubelet or by systemd. */
export abstract class SupervisedNode extends Node {
    /** What a wipe deletes. */
    protected abstract readonly dataFolders: string[];

    async kill() {
        const { pid } = this;
        if (pid) signalIfAlive(pid, "SIGKILL");
        await ended(pid);
    }

    /** The data goes first, since the next process may start at once. */
    async wipe() {
        const { pid } = this;
        if (pid) signalIfAlive(pid, "SIGSTOP");
        for (const folder of this.dataFolders) rmSync(folder, { recursive: true, force: true });
        await this.kill();
    }
}
