import { once } from "node:events";
import { connect as connectTls } from "node:tls";
import { noop } from "cockatiel";
import { Etcd3 } from "etcd3";
import { expect } from "vitest";

export interface Credentials {
    caCert?: string;
    clientCert?: string;
    clientKey?: string;
    /** Of `user`. */
    clientPassword?: string;
    /** Default: `client`. */
    user?: string;
    /** The address of a tunnel to the member with this URL. */
    reach?: (url: string) => Promise<string>;
}

/** A user's client of one member. It sends each call once, and checks the member's certificate. */
export async function connect(
    url: string,
    { caCert, clientCert, clientKey, clientPassword, user = "client", reach }: Credentials = {},
    deadlineMs = 5000,
) {
    return new Etcd3({
        hosts: (await reach?.(url)) ?? url,
        credentials: caCert
            ? {
                  rootCertificate: Buffer.from(caCert),
                  certChain: clientCert ? Buffer.from(clientCert) : undefined,
                  privateKey: clientKey ? Buffer.from(clientKey) : undefined,
              }
            : undefined,
        auth: clientPassword ? { username: user, password: clientPassword } : undefined,
        faultHandling: { global: noop, host: () => noop },
        defaultCallOptions: () => ({ deadline: Date.now() + deadlineMs }),
        grpcOptions: {
            "grpc.enable_channelz": 0,
            "grpc.enable_http_proxy": 0,
            "grpc.max_receive_message_length": -1,
            "grpc.use_local_subchannel_pool": 1,
            // Node warns of an address as the server's name.
            ...(/^https:\/\/[\d[]/.test(url) && { "grpc.ssl_target_name_override": "localhost" }),
            ...(reach && caCert && { "grpc.ssl_target_name_override": new URL(url).hostname }),
        },
    });
}

export async function withClient<Result>(
    url: string,
    credentials: Credentials,
    use: (client: Etcd3) => PromiseLike<Result>,
) {
    const client = await connect(url, credentials);
    try {
        return await use(client);
    } finally {
        client.close();
    }
}

export const hex = (decimal: string) => BigInt(decimal).toString(16);

export async function memberList(client: Etcd3) {
    const { members } = await client.cluster.memberList({ linearizable: true });
    return members
        .map(({ ID, name, isLearner, clientURLs, peerURLs }) => ({
            id: hex(ID),
            name,
            isLearner,
            clientUrl: clientURLs[0],
            peerUrl: peerURLs[0],
        }))
        .sort((a, b) => a.name.localeCompare(b.name));
}

export type Listed = Awaited<ReturnType<typeof memberList>>[number];

/** What a new connection to the member is shown. */
export async function servedCertificate(url: string, { caCert, clientCert, clientKey, reach }: Credentials) {
    const { hostname, port } = new URL(reach ? `https://${await reach(url)}` : url);
    const login = { ca: caCert, cert: clientCert, key: clientKey, checkServerIdentity: () => undefined };
    const socket = connectTls({ host: hostname, port: +port, ...login });
    await once(socket, "secureConnect");
    const certificate = socket.getPeerX509Certificate()!;
    socket.destroy();
    return certificate;
}

/** The keys that tests have put, having checked that all these members have the same hash at one revision. */
export async function contentsOf(urls: string[], credentials: Credentials) {
    const { header, kvs } = await withClient(urls[0], credentials, (etcd) => etcd.getAll().exec());
    const hashes = urls.map((url) =>
        withClient(url, credentials, async (etcd) => {
            await etcd.get("a linearizable read").string();
            // etcd3's own `hashKV` is broken.
            return (await etcd["pool"].exec<{ hash: string }>("Maintenance", "HashKV", { revision: header.revision }))
                .hash;
        }),
    );
    expect(new Set(await Promise.all(hashes)).size).toBe(1);
    return kvs.map(({ key }) => String(key)).filter((key) => !key.startsWith("/"));
}
