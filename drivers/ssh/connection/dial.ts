// Opens one SSH connection: directly, through a bastion, or through a proxy command.
import { connect } from "node:net";
import { addAbortSignal, type Duplex } from "node:stream";
import { Client, type ClientChannel } from "ssh2";
import { messageOf } from "../../../base/errors";
import { Refused } from "../../errors";
import { Aws } from "../../ec2/api";
import type { Pool } from "../../pool";
import { quote } from "../../../base/quote";
import { fingerprintOf, formatHostKey, parseHostKeys } from "./host-key";
import { endWhenSilent, PINGS } from "./keep-alive";
import type { SshLogin, SshTarget } from "./login";
import { readPrivateKey } from "./private-key";
import { startProxy } from "./proxy-command";

/** A proxy command can take several seconds to start. */
const CONNECT_MS = { direct: 10_000, proxied: 30_000 };

/** The host turned us away. Retrying soon could get us banned. */
export class SshRefused extends Refused {
    constructor(
        readonly of: "login" | "host key",
        message: string,
    ) {
        super(message, of === "login" ? [{ code: "store-login", of: "key" }] : []);
    }
}

export interface Connection {
    client: Client;
    hostKey: string;
    bastionKey?: string;
}

export async function dial(login: SshLogin, pool: Pool): Promise<Connection> {
    if (login.bastion) {
        const bastion = await dial({ ...login.bastion, sudo: false }, pool).catch((error: unknown) => {
            throw Object.assign(error as Error, { message: `its bastion: ${messageOf(error)}` });
        });
        const close = (): void => void bastion.client.destroy();
        try {
            const connection = await logIn(
                login,
                await forward(bastion.client, login.address, login.port, CONNECT_MS.direct),
            );
            connection.client.on("close", close);
            bastion.client.on("close", () => connection.client.destroy());
            return { ...connection, bastionKey: bastion.hostKey };
        } catch (error) {
            close();
            throw error;
        }
    }
    if (!login.proxyCommand)
        return logIn(
            login,
            addAbortSignal(pool.closed, connect({ host: login.address, port: login.port, noDelay: true })),
        );

    const proxy = startProxy(login, login.proxyCommand, await new Aws(pool, login.environment).cliEnvironment());
    return logIn(login, addAbortSignal(pool.closed, proxy.stream), CONNECT_MS.proxied).catch(async (error: unknown) => {
        const said = await proxy.complaint();
        throw said && !(error instanceof SshRefused)
            ? new Error(`${messageOf(error)}; its proxy command said: ${said}`)
            : error;
    });
}

/** A connection from the machine to that port. */
export function forward(client: Client, host: string, port: number, deadlineMs: number): Promise<ClientChannel> {
    return new Promise((resolve, reject) => {
        let overdue = false;
        const timer = setTimeout(() => {
            overdue = true;
            reject(new Error(`no answer from ${host} port ${port} in ${deadlineMs / 1000} s`));
        }, deadlineMs).unref();
        client.forwardOut("127.0.0.1", 0, host, port, (error, channel) => {
            clearTimeout(timer);
            if (error) reject(error);
            else if (overdue) channel.close();
            else resolve(channel);
        });
    });
}

async function logIn(target: SshTarget, sock: Duplex, readyTimeout = CONNECT_MS.direct): Promise<Connection> {
    const { address, port, user, privateKey, passphrase } = target;
    const client = new Client();
    const where = `${user}@${address} port ${port}`;
    let early: Error | undefined;
    sock.on("error", (error) => (early ??= error));
    try {
        const key = privateKey ? await readPrivateKey(privateKey, passphrase) : { agent: agentOf(target) };
        const expected = target.hostKey ? parseHostKeys(target.hostKey) : undefined;
        if (early) throw new Error(`cannot connect to ${where}: ${messageOf(early)}`);

        return await new Promise<Connection>((resolve, reject) => {
            let hostKey = "";
            const hostVerifier = (offered: Buffer): boolean => {
                hostKey = formatHostKey(offered);
                if (expected?.fingerprints.includes(fingerprintOf(offered)) ?? true) return true;
                reject(changedKey(target, fingerprintOf(offered)));
                return false;
            };
            client.on("ready", () => {
                endWhenSilent(sock);
                resolve({ client, hostKey });
            });
            client.on("close", () => {
                reject(new Error(`cannot connect to ${where}: the connection was closed`));
            });
            client.on("error", (error) => {
                if (error.level === "agent") return;
                if (expected && error.message.includes("no matching host key format")) {
                    reject(changedKey(target, "of another type"));
                    return;
                }
                const refused = `${where} refused ${privateKey ? "the key" : "every key of the agent"}. Pass a \`privateKey\` that it accepts`;
                reject(
                    error.level === "client-authentication"
                        ? new SshRefused("login", refused)
                        : new Error(`cannot connect to ${where}: ${messageOf(error)}`),
                );
            });
            const algorithms = expected?.algorithms && { serverHostKey: expected.algorithms };
            client.connect({ sock, username: user, ...key, hostVerifier, algorithms, readyTimeout, ...PINGS });
        });
    } catch (error) {
        sock.destroy();
        throw error;
    }
}

export function changedKey({ address, knownAs }: SshTarget, fingerprint: string): SshRefused {
    if (knownAs) {
        return new SshRefused(
            "host key",
            `the host key of ${address} is ${fingerprint}, and known_hosts has another for it. If you have checked that ` +
                `it is right, pass it as \`hostKey\`, or run \`ssh-keygen -R ${quote(knownAs)}\``,
        );
    }
    return new SshRefused(
        "host key",
        `the host key of ${address} is ${fingerprint}, which is not the one that was passed or pinned. If you have checked ` +
            "that it is right, pass it as `hostKey`. If the machine is a new one, name its member in `replace`",
    );
}

export function agentOf({ agent }: Pick<SshTarget, "agent">): string {
    const socket = agent ?? process.env.SSH_AUTH_SOCK;
    if (socket) return socket;
    throw new Error("there is no `privateKey` and no agent. Pass one, or set SSH_AUTH_SOCK");
}
