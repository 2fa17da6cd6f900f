// Where a keeper lives. Its create changes nothing, so whatever a later step leaves behind has a resource that erases it.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { deauthorize, type KeeperKey, type Machine } from "../../drivers/keeper/authorized-key";
import { eraseLocal } from "../../drivers/keeper/local";
import { eraseFromMachine } from "../../drivers/keeper/machine";
import { freePorts, reservePorts } from "../../drivers/local/ports";
import { stateFolder } from "../../drivers/local/state-folder";
import { Session } from "../../drivers/ssh/connection/session";
import { changed } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { createSshKey } from "../platforms/ssh-key";
import { explain } from "../words/cures";

const newName = (): string => `etcd-keeper-${randomBytes(4).toString("hex")}`;

export interface LocalHomeState {
    dataDir?: string;
    folder: string;
    port: number;
    reservation: string;
}

export const localKeeperHome: Hooks<Pick<LocalHomeState, "dataDir">, LocalHomeState> = {
    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["dataDir"]);
        return { changes: replaces.length > 0, replaces };
    },

    async create({ dataDir }) {
        const name = newName();
        const { ports, reservation } = await reservePorts("127.0.0.1", name);
        return {
            id: name,
            state: { dataDir, folder: join(dataDir ?? stateFolder(), name), port: ports.metrics, reservation },
        };
    },

    async delete(_id, { folder, reservation }) {
        await eraseLocal(folder);
        await freePorts(reservation);
    },
};

export interface MachineHomeInputs {
    /** The id of the node on whose machine it runs. */
    nodeId: string;
    /** Every member's. */
    machines: Machine[];
}

export interface MachineHomeState extends MachineHomeInputs {
    key: KeeperKey;
}

export const machineKeeperHome: Hooks<MachineHomeInputs, MachineHomeState> = {
    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["nodeId"]);
        return { changes: changed(olds, news, ["nodeId", "machines"]).length > 0, replaces };
    },

    create(inputs) {
        const name = newName();
        return { id: name, state: { ...inputs, key: { name, ...createSshKey(name).state } } };
    },

    async update(_id, { key, machines }, news, run) {
        const isKept = ({ node, login }: Machine): boolean =>
            news.machines.some((other) => other.node.id === node.id && other.login.user === login.user);
        await withdrawKey(
            machines.filter((machine) => !isKept(machine)),
            key,
            run,
        );
        return { ...news, key };
    },

    async delete(_id, { nodeId, machines, key }, run) {
        for (const { node, login } of machines.filter((machine) => machine.node.id === nodeId)) {
            // A dead machine must not block its own replacement, so this only warns.
            await eraseFromMachine(new Session(login, run.connections), key.name).catch((error: unknown) => {
                const failure = `The keeper could not be erased from the machine of ${node.name}: ${explain(error)}.`;
                run.log(
                    "warning",
                    `${failure} If that machine comes back, disable ${key.name}.service and delete /etc/${key.name}, which holds keys.`,
                );
            });
        }
        await withdrawKey(machines, key, run);
    },
};

async function withdrawKey(machines: Machine[], key: KeeperKey, run: Run): Promise<void> {
    const withdrawals = machines.map((machine) =>
        deauthorize(machine, key, run.connections).catch((error: unknown) => {
            const failure = `The key ${key.name} could not be taken out of authorized_keys on the machine of ${machine.node.name}`;
            run.log("warning", `${failure}: ${explain(error)}.`);
        }),
    );
    await Promise.all(withdrawals);
}
