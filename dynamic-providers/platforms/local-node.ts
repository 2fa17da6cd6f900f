// The ports and the folder of a local node. Member fills the folder, and empties it once the node is no voter.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { holdsNode, type LocalOptions } from "../../drivers/local/driver";
import { Diagnosis } from "../../base/diagnosis";
import { hasCode } from "../../base/errors";
import { mountPointOf } from "../../base/files";
import { freePorts, reservationOf, reservePorts } from "../../drivers/local/ports";
import { stateFolder } from "../../drivers/local/state-folder";
import type { Ports } from "../../etcd/config/ports";
import { forceDelete } from "../words/overrides";
import type { Hooks } from "../host/hooks";
import { changed } from "../../spec/unknown";
import type { NodeSpec } from "../../spec/node-spec";

export interface LocalNodeInputs {
    name: string;
    host: string;
    dataDir?: string;
    /** The node that was found in this slot of a cluster that is being reclaimed. */
    former?: NodeSpec;
}

export interface LocalNodeState extends Omit<LocalNodeInputs, "former"> {
    folder: string;
    ports: Ports;
    reservation: string;
    /** Where the disk of `dataDir` was mounted. Without that disk, the folder would look erased. */
    mount?: string;
    isReclaimed?: boolean;
}

export const localNode: Hooks<LocalNodeInputs, LocalNodeState> = {
    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["name", "host", "dataDir"]);
        return { changes: replaces.length > 0, replaces };
    },

    async create({ former, ...inputs }) {
        const mount = inputs.dataDir && (await mountPointOf(inputs.dataDir));
        if (former?.name === inputs.name) {
            const { folder, ports } = former.options as LocalOptions;
            const reservation = reservationOf(ports.client);
            return { id: former.id, state: { ...inputs, folder, ports, reservation, mount, isReclaimed: true } };
        }
        const reserved = await reservePorts(inputs.host, inputs.name);
        // A `--replace` of only this resource keeps the name, so the port makes the id unique.
        const id = `${inputs.name}-${reserved.ports.client}`;
        return { id, state: { ...inputs, ...reserved, mount, folder: join(inputs.dataDir ?? stateFolder(), id) } };
    },

    async delete(_id, { name, folder, reservation, mount, isReclaimed }, run) {
        // A reclaim that was killed may have left no Member to say whose node this is.
        if (run.forgotten.has(name) || (isReclaimed && (await holdsNode(folder)))) return;
        if (mount !== undefined && (await mountPointOf(mount)) !== mount) {
            const failure = `Could not erase ${name}: its data is in ${folder}, and nothing is mounted on ${mount}.`;
            if (!run.forceDeleted.includes(name)) {
                throw new Diagnosis(
                    "data-disk-absent",
                    `${failure} Mount it, or set ${forceDelete(name)} to delete the node and leave its data there.`,
                );
            }
            run.log("warning", failure);
        }
        await removeFolder(name, folder).catch((error: unknown) => {
            // An earlier release stored paths that were too long for any folder to be created.
            if (!hasCode(error, "ENAMETOOLONG")) throw error;
        });
        await freePorts(reservation);
    },
};

async function removeFolder(name: string, folder: string): Promise<void> {
    if (await holdsNode(folder)) {
        throw new Diagnosis(
            "node-not-erased",
            `Cannot delete the node ${name}: ${folder} still holds a member's files, which this stack has not erased. ` +
                "Stop any etcd that runs on them, move or delete that folder, and run the command again.",
        );
    }
    await rm(folder, { recursive: true, force: true });
}
