import { Channel, connectivityState, credentials, type ChannelCredentials, type ChannelInterface } from "@grpc/grpc-js";
import { cachedOn } from "../../base/cached";
import { SERVER_NAME, signerOf, trustBundle, type Pki } from "../pki/pki";

/** With the default window, a snapshot's stream would pause for our acknowledgement after every 64 KiB. */
const STREAM_WINDOW_BYTES = 2 ** 22;

const LOGIN = Symbol("gRPC login");

/** Parsing the certificates takes 2 ms, and a member that is starting is dialled many times. */
function loginOf(pki: Pki): ChannelCredentials {
    const { cert, key } = signerOf(pki).admin;
    return cachedOn(pki, LOGIN, () =>
        credentials.createSsl(Buffer.from(trustBundle(pki)), Buffer.from(key), Buffer.from(cert)),
    );
}

/** One connection to a member, shared by all of etcd's services. etcd3 would open one for each service. */
export class SharedChannel implements Pick<ChannelInterface, "createCall" | "getConnectivityState" | "close"> {
    private channel: Channel | undefined;

    /** An adopted member's certificate lacks SERVER_NAME, so we verify it by its address. */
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

    /** Always idle: etcd3 delays closing a channel that is connecting, and would then close its replacement. */
    getConnectivityState(): connectivityState {
        return connectivityState.IDLE;
    }

    /** etcd3 calls this after a failure too. The next call dials at once, with no back-off. */
    close(): void {
        this.channel?.close();
        this.channel = undefined;
    }
}
