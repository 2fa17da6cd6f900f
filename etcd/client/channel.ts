import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { Channel, connectivityState, credentials } from "@grpc/grpc-js";
import type { ChannelCredentials, ChannelInterface, ChannelOptions, VerifyOptions } from "@grpc/grpc-js";
import { cachedOn } from "../../base/cached";
import { loginOf, SERVER_NAME, type Pki } from "../pki/pki";

/** With the default window, a snapshot's stream would pause for our acknowledgement after every 64 KiB. */
const STREAM_WINDOW_BYTES = 2 ** 22;

const LOGIN = Symbol("gRPC login");

/** How to log in, and the name to send as SNI. */
function securityOf(pki: Pki, host: string | undefined): { login: ChannelCredentials; options: ChannelOptions } {
    // Parsing the certificates takes 2 ms, and a member that is starting is dialled many times.
    const context = cachedOn(pki, LOGIN, () => createSecureContext(loginOf(pki)));
    const login = credentials.createFromSecureContext(context);
    const renamed = { "grpc.ssl_target_name_override": SERVER_NAME };
    if (host === undefined) return { login, options: { ...renamed, "grpc.default_authority": SERVER_NAME } };

    // An adopted member's certificate lacks SERVER_NAME, so we verify it by its host.
    if (!isIP(host)) return { login, options: { "grpc.ssl_target_name_override": host } };
    // grpc-js always sends a name as SNI. TLS forbids an address there, and newer versions of Node throw on one.
    const verify: VerifyOptions = {
        checkServerIdentity: (_sent, certificate) => checkServerIdentity(host, certificate),
    };
    return { login: credentials.createFromSecureContext(context, verify), options: renamed };
}

/** One connection to a member, shared by all of etcd's services. etcd3 would open one for each service. */
export class SharedChannel implements Pick<ChannelInterface, "createCall" | "getConnectivityState" | "close"> {
    private channel: Channel | undefined;

    constructor(
        private readonly address: string,
        private readonly pki: Pki | undefined,
        private readonly host: string | undefined,
    ) {}

    createCall(...call: Parameters<Channel["createCall"]>): ReturnType<Channel["createCall"]> {
        this.channel ??= this.open();
        return this.channel.createCall(...call);
    }

    private open(): Channel {
        const security = this.pki && securityOf(this.pki, this.host);
        return new Channel(this.address, security?.login ?? credentials.createInsecure(), {
            "grpc.enable_channelz": 0,
            "grpc.enable_http_proxy": 0,
            // A few of a user's values can exceed the default of 4 MB.
            "grpc.max_receive_message_length": -1,
            "grpc.use_local_subchannel_pool": 1,
            "grpc-node.flow_control_window": STREAM_WINDOW_BYTES,
            ...security?.options,
        });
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
