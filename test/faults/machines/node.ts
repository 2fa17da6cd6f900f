// A node that is a systemd unit on a machine.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathsOf, type Paths } from "../../../drivers/ssh/paths";
import { processes } from "../../support/system/processes";
import { SupervisedNode } from "../bed/supervised";
import { DATA_DIR, type Host } from "./host";

export class MachineNode extends SupervisedNode {
    readonly id: string;
    readonly clientUrl: string;
    readonly peerUrl: string;
    private readonly paths: Paths;

    constructor(readonly host: Host) {
        super();
        const { address } = host.machine;
        this.id = `${address}:2380`;
        [this.clientUrl, this.peerUrl] = [2379, 2380].map((port) => `https://${address}:${port}`);
        this.paths = pathsOf(this.peerUrl, DATA_DIR);
    }

    /** Until the package has noted which disk the data is on, the machine is no node. */
    get isInstalled() {
        return existsSync(join(this.host.root, this.paths.settings, "mount"));
    }

    get pid() {
        return processes().find(({ command }) => command.endsWith(`etcd --config-file ${this.paths.config}`))?.pid;
    }

    protected readTicket() {
        return this.tlsFile("etcd.json");
    }

    protected get dataFolders() {
        return [join(this.host.disk, basename(this.paths.home), "data")];
    }

    protected get hasData() {
        return ["", ".seed"].some((ending) => existsSync(this.dataFolders[0] + ending));
    }

    protected tlsFile(name: string) {
        return readFileSync(join(this.host.root, this.paths.settings, name), "utf8");
    }
}
