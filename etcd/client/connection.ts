import { noop } from "cockatiel";
import { castGrpcError, Etcd3 } from "etcd3";
import { SharedChannel } from "./channel";
import type { Pki } from "../pki/pki";

/** Long enough for an election, short enough that a frozen member does not hold up an observation. */
export const CALL_DEADLINE_MS = 3000;

/** A stream has no deadline, but fails once it has waited this long for etcd. */
const STALL_MS = 60_000;

export const hex = (decimal: string): string => BigInt(decimal).toString(16);
export const decimal = (id: string): string => BigInt(`0x${id}`).toString();

/** A client of one member, logged in as root. Each call is sent once, with a deadline. */
export class Connection extends Etcd3 {
    constructor(address: string, pki: Pki | undefined, isOurs: boolean) {
        super({
            hosts: address,
            // By default etcd3 sends a failed call again, membership changes included, and never gives up on a reply.
            faultHandling: { global: noop, host: () => noop },
            defaultCallOptions: () => ({ deadline: Date.now() + CALL_DEADLINE_MS }),
            grpcOptions: { channelOverride: new SharedChannel(address, pki, isOurs) },
        });
    }

    async *streamMaintenance(method: string): AsyncGenerator<Buffer> {
        const asIs = (bytes: Buffer): Buffer => bytes;
        const stream = await this.pool.withConnection("Maintenance", ({ client, metadata }) =>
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

    /** For the calls that etcd3 gets wrong, or whose replies have fields that it does not know. */
    callMaintenance(method: string, request: Uint8Array, deadlineMs = CALL_DEADLINE_MS): Promise<Buffer> {
        return this.pool.withConnection(
            "Maintenance",
            ({ client, metadata }) =>
                new Promise<Buffer>((resolve, reject) => {
                    client.makeUnaryRequest(
                        `/etcdserverpb.Maintenance/${method}`,
                        (bytes: Uint8Array) => Buffer.from(bytes),
                        (bytes: Buffer) => bytes,
                        request,
                        metadata,
                        { deadline: Date.now() + deadlineMs },
                        (error, reply) => {
                            if (reply) resolve(reply);
                            // etcd3 redials at once, with no back-off, only after an error of its own classes.
                            else reject(error ? castGrpcError(error) : new Error(`${method} gave no reply`));
                        },
                    );
                }),
        );
    }
}
