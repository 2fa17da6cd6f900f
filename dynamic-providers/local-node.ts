// The ports and the folder of a local node. Member fills the folder, and empties it once the guard allows.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { holdsNode } from "../drivers/local/driver";
import { releasePorts, reservePorts, stateFolder } from "../drivers/local/ports";
import type { Ports } from "../etcd/ports";
import type { Hooks } from "./hooks";
import { changed } from "./unknown";

export interface LocalNodeInputs {
    name: string;
    host: string;
    dataDir?: string;
}

export interface LocalNodeState extends LocalNodeInputs {
    folder: string;
    ports: Ports;
    reservation: string;
}

export const localNode: Hooks<LocalNodeInputs, LocalNodeState> = {
    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["name", "host", "dataDir"]);
        return { changes: replaces.length > 0, replaces };
    },

    async create(inputs) {
        const reserved = await reservePorts(inputs.host, inputs.name);
        // `--replace` on this resource alone keeps the name.
        const id = `${inputs.name}-${reserved.ports.client}`;
        return { id, state: { ...inputs, ...reserved, folder: join(inputs.dataDir ?? stateFolder(), id) } };
    },

    async delete(_id, { name, folder, reservation }) {
        if (await holdsNode(folder)) {
            throw new Error(
                `Cannot delete the node ${name}: ${folder} still holds a member's files, which its Member did not ` +
                    "erase. Run `pulumi up` again. If they are of no use, stop that etcd and delete the folder.",
            );
        }
        await rm(folder, { recursive: true, force: true });
        await releasePorts(reservation);
    },
};
