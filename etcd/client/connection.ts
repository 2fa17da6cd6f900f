import type { CallOptions, Client, Metadata, ServiceError } from "@grpc/grpc-js";
import { noop } from "cockatiel";
import { AuthClient, castGrpcError, ClusterClient, Etcd3, KVClient, LeaseClient, MaintenanceClient } from "etcd3";
import type { ICallable, Services } from "etcd3";
import { SharedChannel } from "./channel";
import { accountsOf, type Login } from "./login";
import { Token } from "./token";

/** Long enough for an election, short enough that a frozen member does not hold up an observation. */
export const CALL_DEADLINE_MS = 3000;

/** A stream has no deadline, but fails once it has waited this long for etcd. */
const STALL_MS = 60_000;

export const hex = (decimal: string): string => BigInt(decimal).toString(16);
export const decimal = (id: string): string => BigInt(`0x${id}`).toString();

type Service = keyof typeof Services;
type Callback<Reply> = (error: ServiceError | null, reply?: Reply) => void;
type Method<Reply> = (request: unknown, metadata: Metadata, options: CallOptions, callback: Callback<Reply>) => void;

/** etcd3 shows its gRPC clients only to a subclass. */
class Stubs extends Etcd3 {
    get callable(): ICallable<unknown> {
        return this.pool;
    }
}

const asIs = (bytes: Uint8Array): Buffer => bytes as Buffer;

/** A client of one member, with all rights. Each call has a deadline, and is sent again only if its login was refused. */
export class Connection implements ICallable<unknown> {
    readonly kv = new KVClient(this);
    readonly auth = new AuthClient(this);
    readonly cluster = new ClusterClient(this);
    readonly leases = new LeaseClient(this);
    readonly maintenance = new MaintenanceClient(this);
    readonly callOptionsFactory = undefined;
    readonly token: Token;
    private readonly stubs: Stubs;
    private readonly watches = new Set<{ cancel(): void }>();

    /** `host` is the name in the certificate of a member that is not ours. */
    constructor(address: string, login: Login, host?: string) {
        this.stubs = new Stubs({
            hosts: address,
            // By default etcd3 sends a failed call again, membership changes included.
            faultHandling: { global: noop, host: () => noop },
            grpcOptions: { channelOverride: new SharedChannel(address, login.pki, host) },
        });
        this.token = new Token(accountsOf(login), (account) => this.auth.authenticate(account));
    }

    async exec<Reply>(service: Service, method: string, request: unknown, options?: CallOptions): Promise<Reply> {
        const send = (): Promise<Reply> => this.send(service, method, request, options);
        return method === "authenticate" ? send() : this.token.around(send);
    }

    /** Reads one key with this token, in place of our own login. */
    rangeWithToken(token: string): Promise<unknown> {
        return this.send("KV", "range", { key: Buffer.from("/"), serializable: true }, {}, token);
    }

    withConnection<Result>(
        service: Service,
        use: (call: { resource: unknown; client: Client; metadata: Metadata }) => Promise<Result> | Result,
    ): Promise<Result> {
        return this.stubs.callable.withConnection(service, (call) => use({ ...call, metadata: this.token.metadata }));
    }

    markFailed(resource: unknown, error: Error): void {
        this.stubs.callable.markFailed(resource, error);
    }

    streamMaintenance(method: string): AsyncGenerator<Buffer> {
        return this.loggedIn(() => this.streamOnce(method));
    }

    /** A watch may be silent for ever, so it has no deadline. `read` throws etcd's refusal, which comes as a reply. */
    watch<Reply>(request: Uint8Array, read: (message: Buffer) => Reply): AsyncGenerator<Reply> {
        return this.loggedIn(() => this.watchOnce(request, read));
    }

    /** For the calls that etcd3 gets wrong, or whose replies have fields that it does not know. */
    callMaintenance(method: string, request: Uint8Array, deadlineMs = CALL_DEADLINE_MS): Promise<Buffer> {
        return this.token.around(() =>
            this.unary<Buffer>("Maintenance", (client, metadata, callback) => {
                const limits = { deadline: Date.now() + deadlineMs };
                const path = `/etcdserverpb.Maintenance/${method}`;
                client.makeUnaryRequest(path, asIs, asIs, Buffer.from(request), metadata, limits, callback);
            }),
        );
    }

    close(): void {
        // Closing a channel lets the calls that are under way run on.
        for (const watch of this.watches) watch.cancel();
        this.stubs.close();
    }

    private send<Reply>(
        service: Service,
        method: string,
        request: unknown,
        options?: CallOptions,
        token?: string,
    ): Promise<Reply> {
        return this.unary<Reply>(service, (client, metadata, callback) => {
            if (token) metadata.set("token", token);
            const limits = { deadline: Date.now() + CALL_DEADLINE_MS, ...options };
            (Reflect.get(client, method) as Method<Reply>).call(client, request, metadata, limits, callback);
        });
    }

    private unary<Reply>(
        service: Service,
        send: (client: Client, metadata: Metadata, callback: Callback<Reply>) => void,
    ): Promise<Reply> {
        return this.withConnection(
            service,
            ({ client, metadata }) =>
                new Promise<Reply>((resolve, reject) => {
                    send(client, metadata, (error, reply) => {
                        if (reply) resolve(reply);
                        // etcd3 redials at once, with no back-off, only after an error of its own classes.
                        else reject(error ? castGrpcError(error) : new Error("the member gave no reply"));
                    });
                }),
        );
    }

    /** etcd checks a stream's login once, before its first message. */
    private async *loggedIn<Message>(open: () => AsyncGenerator<Message, undefined>): AsyncGenerator<Message> {
        const [first, rest] = await this.token.around(async () => {
            const messages = open();
            return [await messages.next(), messages] as const;
        });
        try {
            if (!first.done) yield first.value;
            yield* rest;
        } finally {
            await rest.return(undefined);
        }
    }

    private async *watchOnce<Reply>(
        request: Uint8Array,
        read: (message: Buffer) => Reply,
    ): AsyncGenerator<Reply, undefined> {
        const stream = await this.withConnection("Watch", ({ client, metadata }) =>
            client.makeBidiStreamRequest("/etcdserverpb.Watch/Watch", asIs, asIs, metadata),
        );
        this.watches.add(stream);
        try {
            stream.write(request);
            for await (const message of stream as AsyncIterable<Buffer>) yield read(message);
        } finally {
            this.watches.delete(stream);
            stream.on("error", () => undefined).cancel();
        }
    }

    private async *streamOnce(method: string): AsyncGenerator<Buffer, undefined> {
        const stream = await this.withConnection("Maintenance", ({ client, metadata }) =>
            client.makeServerStreamRequest(
                `/etcdserverpb.Maintenance/${method}`,
                asIs,
                asIs,
                Buffer.alloc(0),
                metadata,
            ),
        );
        const watch = (): NodeJS.Timeout =>
            setTimeout(() => stream.destroy(new Error(`nothing came for ${STALL_MS / 1000} s`)), STALL_MS);
        let stall = watch();
        try {
            for await (const message of stream as AsyncIterable<Buffer>) {
                // The reader may take minutes, as an upload does while its parts are in flight. That is not etcd's silence.
                clearTimeout(stall);
                yield message;
                stall = watch();
            }
        } finally {
            clearTimeout(stall);
            stream.on("error", () => undefined).cancel();
        }
    }
}
