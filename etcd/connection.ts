import { noop } from "cockatiel";
import { Etcd3 } from "etcd3";
import { SERVER_NAME, signerOf, trustBundle, type Pki } from "./pki";

/** Long enough for an election, short enough that a frozen member does not hold up an observation. */
export const CALL_DEADLINE_MS = 3000;

export const hex = (decimal: string): string => BigInt(decimal).toString(16);
export const decimal = (id: string): string => BigInt(`0x${id}`).toString();

/** A client of one member, logged in as root. Each call is sent once, with a deadline. */
export class Connection extends Etcd3 {
    constructor(address: string, pki: Pki | undefined) {
        super({
            hosts: address,
            credentials: pki && {
                rootCertificate: Buffer.from(trustBundle(pki)),
                certChain: Buffer.from(signerOf(pki).admin.cert),
                privateKey: Buffer.from(signerOf(pki).admin.key),
            },
            // By default etcd3 sends a failed call again, membership changes included, and never gives up on a reply.
            faultHandling: { global: noop, host: () => noop },
            defaultCallOptions: () => ({ deadline: Date.now() + CALL_DEADLINE_MS }),
            grpcOptions: {
                "grpc.enable_http_proxy": 0,
                "grpc.use_local_subchannel_pool": 1,
                ...(pki && { "grpc.ssl_target_name_override": SERVER_NAME, "grpc.default_authority": SERVER_NAME }),
            },
        });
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
                            else reject(error ?? new Error(`${method} gave no reply`));
                        },
                    );
                }),
        );
    }
}
