import { Channel, connectivityState, credentials, type ChannelCredentials, type ChannelInterface } from "@grpc/grpc-js";
import { cachedOn } from "../../base/cached";
import { SERVER_NAME, signerOf, trustBundle, type Pki } from "../pki/pki";

/** A snapshot would otherwise wait for us after every 64 KiB. */
const STREAM_WINDOW_BYTES = 2 ** 22;

const LOGIN = Symbol("gRPC login");

/** Parsing the certificates takes 2 ms, and a member that is starting is dialled many times. */
function loginOf(pki: Pki): ChannelCredentials {
    const { cert, key } = signerOf(pki).admin;
    return cachedOn(pki, LOGIN, () =>
        credentials.createSsl(Buffer.from(trustBundle(pki)), Buffer.from(key), Buffer.from(cert)),
    );
}

/** One connection to a member for all of etcd's services, for each of which etcd3 would make its own. */
export class SharedChannel implements Pick<ChannelInterface, "createCall" | "getConnectivityState" | "close"> {
    private channel: Channel | undefined;

    /** A member that is not ours lacks our name in its certificate, and is verified by its address. */
    constructor(
        private readonly address: string,
        private readonly pki: Pki | undefined,
        private readonly isOurs: boolean,
    ) {}

    createCall(...call: Parameters<Channel["createCall"]>): ReturnType<Channel["createCall"]> {
        const { address, pki, isOurs } = this;
        this.channel ??= new Channel(address, pki ? loginOf(pki) : credentials.createInsecure(), {
            "grpc.enable_channelz": 0,
            "grpc.enable_http_proxy": 0,
            "grpc.use_local_subchannel_pool": 1,
            "grpc-node.flow_control_window": STREAM_WINDOW_BYTES,
            ...(pki &&
                isOurs && { "grpc.ssl_target_name_override": SERVER_NAME, "grpc.default_authority": SERVER_NAME }),
        });
        return this.channel.createCall(...call);
    }

    /** etcd3 puts off closing one that is connecting, and would then close its successor. */
    getConnectivityState(): connectivityState {
        return connectivityState.IDLE;
    }

    /** etcd3 calls this after a failure too. The next call dials at once, with no back-off. */
    close(): void {
        this.channel?.close();
        this.channel = undefined;
    }
}
