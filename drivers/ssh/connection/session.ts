import { pipeline, type Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClientChannel } from "ssh2";
import { messageOf } from "../../../base/errors";
import type { Pool } from "../../pool";
import { changedKey, dial, forward, SshRefused, type Connection } from "./dial";
import { parseHostKeys } from "./host-key";
import type { SshLogin, SshTarget } from "./login";
import { quote } from "../../../base/quote";

const COMMAND_MS = 60_000;
/** A transfer may take any time, but fails once no data has moved for this long. */
export const STALL_MS = 5 * 60_000;
/** The pause between two attempts to connect. */
const BACK_OFF_MS = { failure: 1000, refusal: 30_000 };
/** How long a call waits for a machine that was just down. A dead machine must not slow down every observation. */
const PATIENCE_MS = 1000;
/** Marks the start of our output, since a login script may print first. */
export const BEGIN = "--- pulumi-etcd-cluster ---";
export const RUNS_NO_COMMANDS =
    "its SSH login has ended without running our command. Pass a `user` that has a shell, and no forced command";

const TRIES = 3;

/** The connection ended before a command began, or before it had ended. */
class Dropped extends Error {}

/** A stream is passed as a function that opens it, since a command may be retried. */
type Input = string | (() => Readable);

interface Link {
    connection?: Promise<Connection>;
    failure?: { error: Error; retryAt: number };
    /** Of the commands that are running. */
    deadlines: Set<NodeJS.Timeout>;
    /** When a transfer last moved. */
    movedAt: number;
}

const newLink = (): Link => ({ deadlines: new Set(), movedAt: 0 });

/** Root's shell on one machine. Sessions with the same login and pool share one connection. */
export class Session {
    private readonly link: Link;

    constructor(
        private readonly login: SshLogin,
        readonly pool: Pool,
        ownLink?: Link,
    ) {
        const { address, port, user, privateKey, agent, proxyCommand, machine, bastion } = login;
        const through = bastion && [bastion.address, bastion.port, bastion.user, keyTypeOf(bastion)];
        const route = [proxyCommand, machine, keyTypeOf(login), through];
        this.link = ownLink ?? pool.share("ssh link", [address, port, user, privateKey, agent, route], newLink);
    }

    /** Lends a connection of its own to a long transfer, so that the run's lock and its other calls do not wait behind it. */
    async apart<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
        const link = newLink();
        try {
            return await work(new Session(this.login, this.pool, link));
        } finally {
            link.connection?.then(({ client }) => client.destroy()).catch(() => undefined);
        }
    }

    /** Passes a transfer's data on. Each chunk restarts the deadline of every command, since they all wait behind it. */
    async *moving(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
        for await (const chunk of chunks) {
            this.link.movedAt = performance.now();
            for (const deadline of this.link.deadlines) deadline.refresh();
            yield chunk;
        }
    }

    /** With `afresh`, connects at once even if the last attempt failed. */
    async connect({ afresh = false } = {}): Promise<Connection> {
        const { link, login } = this;
        this.pool.closed.throwIfAborted();
        if (afresh) link.failure = undefined;
        const { failure } = link;
        if (failure && !link.connection && performance.now() < failure.retryAt) throw failure.error;
        link.connection ??= this.open();
        const patience = failure && sleep(PATIENCE_MS).then(() => Promise.reject(failure.error));
        const connection = await Promise.race([link.connection, ...(patience ? [patience] : [])]);

        // The shared connection may have been opened before the key was pinned.
        requireKey(login, connection.hostKey);
        if (login.bastion) requireKey(login.bastion, connection.bastionKey ?? "");
        return connection;
    }

    /** Runs a script under `sh -e`, and returns what it printed. The shell reads all of it before it runs any. */
    async run(script: string, deadlineMs = COMMAND_MS): Promise<string> {
        const whole = `{\nset -e; umask 077; export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"; echo ${quote(BEGIN)}\n${script}\n} </dev/null\n`;
        const output = await this.pipe("sh -s", whole, deadlineMs);
        if (!output.includes(BEGIN)) throw new Error(RUNS_NO_COMMANDS);
        return output.slice(output.indexOf(BEGIN) + BEGIN.length + 1);
    }

    /** The user's login shell parses `command`. That may be any shell, so `command` must contain no text from the user. */
    async pipe(command: string, input: Input, deadlineMs: number): Promise<string> {
        const began = performance.now();
        // Every command is safe to repeat, so after a dropped connection we reconnect and retry.
        for (let tries = 1; ; tries++) {
            const { client } = await this.connect();
            const opened = this.link.connection;
            try {
                return await this.pipeOnce(command, input, deadlineMs);
            } catch (error) {
                if (!(error instanceof Dropped)) throw error;
                // The connection's "close" event may not have arrived yet.
                if (this.link.connection === opened) this.link.connection = undefined;
                client.destroy();
                const isOverdue = performance.now() - Math.max(began, this.link.movedAt) > deadlineMs;
                if (tries === TRIES || isOverdue) throw error;
            }
        }
    }

    private async pipeOnce(command: string, input: Input, deadlineMs: number): Promise<string> {
        const channel = await this.start(command, deadlineMs);
        const printed = { out: "", err: "" };
        channel.setEncoding("utf8").on("data", (text: string) => (printed.out += text));
        channel.stderr.setEncoding("utf8").on("data", (text: string) => (printed.err += text));
        if (typeof input === "function")
            pipeline(
                input(),
                (chunks) => this.moving(chunks),
                channel,
                () => undefined,
            );
        else channel.end(input);
        const code = await new Promise((resolve) => channel.on("close", resolve));
        if (code === 0) return printed.out;
        if (typeof code !== "number")
            throw new Dropped(
                `the SSH connection ended during a command, or it made no progress for ${deadlineMs / 1000} s`,
            );
        const said = printed.err.trim().split("\n").slice(-3).join("; ") || `a command ended with code ${code}`;
        throw new Error(said.includes("sudo:") ? `${said}. Let ${this.login.user} use sudo with no password` : said);
    }

    /** At the deadline we close the whole connection, since the channel of a hung command may never close. */
    async start(command: string, deadlineMs: number): Promise<ClientChannel> {
        const { client } = await this.connect();
        const timer = setTimeout(() => client.destroy(), deadlineMs).unref();
        const { deadlines } = this.link;
        deadlines.add(timer);
        const ended = (): void => {
            clearTimeout(timer);
            deadlines.delete(timer);
        };
        return new Promise<ClientChannel>((resolve, reject) => {
            client.exec(this.login.sudo ? `sudo -n ${command}` : command, (error, channel) => {
                if (error) reject(error);
                else resolve(channel.on("error", () => undefined).on("close", ended));
            });
        }).catch((error: unknown) => {
            ended();
            throw new Dropped(`the SSH connection took no command: ${messageOf(error)}`);
        });
    }

    async forward(host: string, port: number, deadlineMs: number): Promise<ClientChannel> {
        return forward((await this.connect()).client, host, port, deadlineMs);
    }

    private open(): Promise<Connection> {
        const { link } = this;
        const opening = dial(this.login, this.pool);
        opening.then(
            ({ client }) => {
                link.failure = undefined;
                const forget = (): void => {
                    if (link.connection === opening) link.connection = undefined;
                };
                client.on("close", forget).on("error", () => client.destroy());
            },
            (error: unknown) => {
                const backOff = error instanceof SshRefused ? BACK_OFF_MS.refusal : BACK_OFF_MS.failure;
                link.failure = { error: error as Error, retryAt: performance.now() + backOff };
                link.connection = undefined;
            },
        );
        return opening;
    }
}

/** A connection has seen one of the host's keys, so it cannot serve a login that expects a key of another type. */
function keyTypeOf({ hostKey }: SshTarget): string {
    return (hostKey ? parseHostKeys(hostKey).algorithms?.[0] : undefined) ?? "ssh-ed25519";
}

function requireKey(target: SshTarget, shown: string): void {
    const [seen = ""] = parseHostKeys(shown).fingerprints;
    if (target.hostKey && !parseHostKeys(target.hostKey).fingerprints.includes(seen)) throw changedKey(target, seen);
}
