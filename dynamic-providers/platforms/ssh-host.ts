// Waits until a machine accepts our login, and pins any host key that the user has not supplied.
import { setTimeout as sleep } from "node:timers/promises";
import { Diagnosis } from "../../base/diagnosis";
import { agentOf, SshRefused } from "../../drivers/ssh/connection/dial";
import { parseHostKeys } from "../../drivers/ssh/connection/host-key";
import { entryNameOf, knownKeysOf } from "../../drivers/ssh/connection/known-hosts";
import type { SshLogin, SshTarget } from "../../drivers/ssh/connection/login";
import { readPrivateKey } from "../../drivers/ssh/connection/private-key";
import { Session } from "../../drivers/ssh/connection/session";
import { explain } from "../words/cures";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { changed, known } from "../../spec/unknown";
import { tunnelFaultIn } from "./aws-tunnel";

export interface SshHostInputs {
    name: string;
    /** A node with the same id has the same files. */
    nodeId: string;
    login: SshLogin;
    /** How long the machine may stay unreachable, if not for the usual time. */
    patienceMs?: number;
    /** The keys that a kit has pinned for this machine. */
    formerPins?: Partial<Record<"host" | "bastion", string>>;
}

export interface SshHostState extends SshHostInputs {
    /** The bastion's is empty if there is none. */
    pins: Record<"host" | "bastion", string>;
}

/** A machine created in this run may still be booting, and cloud-init may not have installed our key yet. */
const PATIENCE_MS = { unreachable: 5 * 60_000, login: 30_000, "host key": 0 };
const RETRY_MS = 1000;

export const sshHost: Hooks<SshHostInputs, SshHostState> = {
    async check(_olds, news) {
        const login = known(news.login);
        for (const target of [login, login?.bastion].filter((given) => given !== undefined)) {
            try {
                if (target.hostKey) parseHostKeys(target.hostKey);
                if (target.privateKey) await readPrivateKey(target.privateKey, target.passphrase);
                else agentOf(target);
            } catch (error) {
                throw new Error(`For ${target.address}, ${explain(error)}`, { cause: error });
            }
        }
        return news;
    },

    diff(_id, olds, news) {
        const replaces = changed(olds, news, ["name", "nodeId"]);
        const login = known(news.login);
        return { changes: replaces.length > 0 || !login || whatIsPinned(login) !== whatIsPinned(olds.login), replaces };
    },

    async create({ formerPins, ...inputs }, run) {
        const pins = await pin({ ...inputs, login: withPins(inputs.login, formerPins) }, run);
        return { id: inputs.name, state: { ...inputs, pins } };
    },

    async update(_id, olds, news, run) {
        const isSameBastion = news.login.bastion?.address === olds.login.bastion?.address;
        const login = withPins(news.login, isSameBastion ? olds.pins : { host: olds.pins.host });
        return { ...news, pins: await pin({ ...news, login }, run) };
    },
};

/** A key that the user has set comes before one that was pinned. */
function withPins(login: SshLogin, pins: SshHostInputs["formerPins"] = {}): SshLogin {
    const bastion = login.bastion && { ...login.bastion, hostKey: login.bastion.hostKey ?? pins.bastion };
    return { ...login, hostKey: login.hostKey ?? pins.host, bastion };
}

function whatIsPinned({ hostKey, bastion }: SshLogin): string {
    return JSON.stringify([hostKey, bastion?.address, bastion?.hostKey]);
}

async function pin(inputs: SshHostInputs, run: Run): Promise<SshHostState["pins"]> {
    const { login } = inputs;
    // AWS reuses addresses, so an entry in known_hosts for an EC2 instance's address belongs to an earlier machine.
    const own = await expectationOf(login, login.machine === undefined);
    const bastion = login.bastion && (await expectationOf(login.bastion, true));
    const pins = await logIn({ ...inputs, login: { ...login, ...own.target, bastion: bastion?.target } }, run);
    accept(own, pins.host, run);
    if (bastion) accept(bastion, pins.bastion, run);
    return pins;
}

interface Expectation {
    /** If the user set no `hostKey`, it has the keys from known_hosts. */
    target: SshTarget;
    revoked: string[];
}

async function expectationOf(target: SshTarget, mayBeKnown: boolean): Promise<Expectation> {
    if (target.hostKey || !mayBeKnown) return { target, revoked: [] };
    const { hostKey, revoked } = await knownKeysOf(target);
    return { target: { ...target, hostKey, knownAs: entryNameOf(target) }, revoked };
}

function accept({ target, revoked }: Expectation, key: string, run: Run): void {
    const [fingerprint = ""] = parseHostKeys(key).fingerprints;
    const fact = `The host key of ${target.address} is ${fingerprint}`;
    if (revoked.includes(fingerprint)) {
        throw new Diagnosis(
            "ssh-host-key-revoked",
            `${fact}, which known_hosts lists as revoked. Create new host keys on the machine, and run \`pulumi up\` again.`,
        );
    }
    if (!target.hostKey)
        run.log(
            "info",
            `${fact}. Neither \`hostKey\` nor known_hosts has a key for it, so this one is trusted from now on.`,
        );
}

async function logIn({ name, login, patienceMs }: SshHostInputs, run: Run): Promise<SshHostState["pins"]> {
    const patience = { ...PATIENCE_MS, unreachable: patienceMs ?? PATIENCE_MS.unreachable };
    /** When each way of failing was first seen. */
    const since = new Map<string, number>();
    let hasWarned = false;
    for (;;) {
        run.signal.throwIfAborted();
        try {
            const { hostKey, bastionKey = "" } = await new Session(login, run.connections).connect({ afresh: true });
            return { host: hostKey, bastion: bastionKey };
        } catch (error) {
            const said = explain(error);
            const kind = error instanceof SshRefused ? error.of : "unreachable";
            const fault = tunnelFaultIn(said);
            const cure = fault?.cure ?? "Check that the machine is up, and that SSH reaches it from here by that route";
            const way = fault?.patienceMs === undefined ? kind : cure;
            if (!since.has(way)) run.log("status", `waiting for ${name}: ${said}`);
            const began = since.get(way) ?? performance.now();
            since.set(way, began);

            const waitedMs = performance.now() - began;
            if (waitedMs >= (fault?.patienceMs ?? patience[kind]) || said.includes("cannot be started"))
                throw loginFailure(kind, `Could not log in to the machine of ${name}: ${said}.`, cure);
            if (waitedMs >= PATIENCE_MS.unreachable && !hasWarned) {
                hasWarned = true;
                const minutes = Math.ceil(patience.unreachable / 60_000);
                run.log("warning", `${name} cannot be reached yet, and may take up to ${minutes} minutes. ${cure}.`);
            }
            await sleep(kind === "login" ? 3 * RETRY_MS : RETRY_MS);
        }
    }
}

/** A refusal's message has its cure already. */
function loginFailure(kind: keyof typeof PATIENCE_MS, message: string, cure: string): Diagnosis {
    if (kind === "host key") return new Diagnosis("ssh-host-key", message);
    if (kind === "login") return new Diagnosis("ssh-login-refused", message);
    return new Diagnosis("ssh-unreachable", `${message} ${cure}. Then run \`pulumi up\` again.`);
}
