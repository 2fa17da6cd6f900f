// Puts a keeper's program and kit in place, and puts them back if they are gone. Its home erases them.
import { randomUUID } from "node:crypto";
import stringify from "fast-json-stable-stringify";
import type { Credentials } from "../../drivers/driver";
import { authorize, isAuthorized, type KeeperKey, type Machine } from "../../drivers/keeper/authorized-key";
import { installLocal, runsLocally } from "../../drivers/keeper/local";
import { installOnMachine, runsOnMachine, type Content } from "../../drivers/keeper/machine";
import { isReadyForPod, installForPod, type PodSecret } from "../../drivers/keeper/pod";
import { connect, type KubernetesCredentials } from "../../drivers/kubernetes/client/connect";
import { Session } from "../../drivers/ssh/connection/session";
import type { KeeperKit } from "../../spec/keeper-kit";
import { changed } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { explain } from "../words/cures";

interface OnMachine {
    nodeId: string;
    machines: Machine[];
    key: KeeperKey;
    nodeMirror?: string;
}

export interface InstallInputs {
    kit: KeeperKit;
    place: { folder: string } | OnMachine | { secret: PodSecret; login: KubernetesCredentials };
}

export interface InstallState extends InstallInputs {
    /** The keeper's own logins to the machines, which only the install finds out. */
    logins?: Credentials;
    /** New at each install, so that the gate comes after each. */
    stamp: string;
}

export const keeperInstall: Hooks<InstallInputs, InstallState> = {
    async diff(_id, olds, news, run) {
        if (changed(olds, news, ["kit", "place"]).length > 0) return { changes: true };
        // Membership reports a node that cannot be reached.
        if (await isInPlace(olds, run).catch(() => true)) return { changes: false };
        run.log(
            "warning",
            `The keeper ${olds.kit.name} is not as it was installed, or does not run. \`pulumi up\` puts it back.`,
        );
        return { changes: true };
    },

    create: async (inputs, run) => ({ id: inputs.kit.name, state: await install(inputs, run) }),
    update: (_id, _olds, news, run) => install(news, run),
};

/** Pulumi does not keep the order of an object's keys. */
const textOf = ({ kit, logins }: Pick<InstallState, "kit" | "logins">): string =>
    stringify({ ...kit, credentials: logins ?? kit.credentials });

const contentOf = (state: InstallState): Content => ({ kit: textOf(state), backup: state.kit.backup });

async function install(inputs: InstallInputs, run: Run): Promise<InstallState> {
    const { place, kit } = inputs;
    const stamp = randomUUID();
    try {
        if ("folder" in place) await installLocal(place.folder, textOf(inputs), kit.backup !== undefined);
        else if ("secret" in place)
            await installForPod(await connect(place.login, run.connections), place.secret, textOf(inputs));
        else {
            const state = { ...inputs, stamp, logins: await loginsOf(place, run) };
            await installOnMachine(sessionOf(place, run), place.key.name, contentOf(state), place.nodeMirror);
            return state;
        }
        return { ...inputs, stamp };
    } catch (error) {
        throw new Error(
            `Could not install the keeper ${kit.name}: ${explain(error)}. Fix that, and run \`pulumi up\`.`,
        );
    }
}

async function isInPlace(state: InstallState, run: Run): Promise<boolean> {
    const { place, logins = {} } = state;
    if ("folder" in place) return runsLocally(place.folder, textOf(state));
    if ("secret" in place) {
        if (run.cannotSee({ kubernetes: place.login })) return true;
        return isReadyForPod(await connect(place.login, run.connections), place.secret, textOf(state));
    }
    const keys = place.machines.map((machine) =>
        isAuthorized(machine, place.key, run.connections).then(
            (is) => is && machine.node.id in logins,
            () => true,
        ),
    );
    const checks = await Promise.all([runsOnMachine(sessionOf(place, run), place.key.name, contentOf(state)), ...keys]);
    return checks.every(Boolean);
}

/** A machine that is down gets the key from a later run. */
async function loginsOf({ machines, key }: OnMachine, run: Run): Promise<Credentials> {
    const entries = machines.map(async (machine) => {
        try {
            return [[machine.node.id, await authorize(machine, key, run.connections)] as const];
        } catch (error) {
            run.log("warning", `The keeper has no login to ${machine.node.name} yet: ${explain(error)}.`);
            return [];
        }
    });
    return Object.fromEntries((await Promise.all(entries)).flat());
}

function sessionOf({ nodeId, machines }: OnMachine, run: Run): Session {
    const machine = machines.find(({ node }) => node.id === nodeId);
    if (!machine) throw new Error("its machine is not among the members'");
    return new Session(machine.login, run.connections);
}
