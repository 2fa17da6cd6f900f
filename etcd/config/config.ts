import { MAX_LEARNERS } from "../../base/versions";
import { splitCertificates, type Pki } from "../pki/pki";
import type { Settings } from "./settings";
import { seriesOf } from "../releases/versions";

/** The names of a node's TLS files, in its `tlsDir`. */
export const TLS_FILES = {
    clientCa: "client-ca.crt",
    peerCa: "peer-ca.crt",
    /** Each of these holds a certificate and its key, so that one rename swaps both. */
    server: "server.pem",
    peerServer: "peer-server.pem",
    peerClient: "peer-client.pem",
} as const;

/** The key of the tokens that members give for a password, if those are JWTs. It is in `tlsDir`, even without TLS. */
export const TOKEN_KEY_FILE = "token.key";

/** Where etcd finds its files and listens, as the etcd process itself sees them. */
export interface NodeLayout {
    dataDir: string;
    /** Default: inside `dataDir`. */
    walDir?: string;
    tlsDir: string;
    /** `host:port` for each listener, or for a member several with commas between them. With `http`, `client` serves only gRPC. */
    listen: { client: string; peer: string; metrics: string; http?: string };
}

export interface MemberConfig {
    name: string;
    peerUrl: string;
    clientUrl: string;
    layout: NodeLayout;
    tls: boolean;
    /** Clients log in by password, so the client port asks for no certificate. */
    hasPasswords?: boolean;
    /** The one common name that the member accepts of its peers. */
    peerName?: string;
    version: string;
    settings: Settings;
}

export type ConfigFile = Record<string, unknown>;

/**
 * A configuration that works only with the data already there. With no write-ahead log, `existing` and no peer but
 * itself, etcd exits at once, so a node that has lost its disk can neither found a cluster nor rejoin.
 */
export function sealedConfig(member: MemberConfig): ConfigFile {
    const { layout } = member;
    const scheme = member.tls ? "https" : "http";
    return seal({
        ...fileSettings(member.settings),
        name: member.name,
        "data-dir": layout.dataDir,
        ...(layout.walDir && { "wal-dir": layout.walDir }),
        "listen-client-urls": urlsOf(scheme, layout.listen.client),
        ...(layout.listen.http && { "listen-client-http-urls": urlsOf(scheme, layout.listen.http) }),
        "listen-peer-urls": urlsOf(scheme, layout.listen.peer),
        "listen-metrics-urls": urlsOf("http", layout.listen.metrics),
        "advertise-client-urls": member.clientUrl,
        "initial-advertise-peer-urls": member.peerUrl,
        ...(seriesOf(member.version) === "3.5" ? {} : { "max-learners": MAX_LEARNERS }),
        ...(member.tls ? transportSecurity(member) : {}),
    });
}

const urlsOf = (scheme: string, addresses: string): string => addresses.replace(/[^,]+/g, `${scheme}://$&`);

export function seal(config: ConfigFile): ConfigFile {
    return {
        ...config,
        "initial-cluster-state": "existing",
        "initial-cluster": `${String(config.name)}=${String(config["initial-advertise-peer-urls"])}`,
    };
}

/** No etcd version has a key for this in `client-transport-security`, but all fill this Go field from the file. */
export function withRevocationList(config: ConfigFile, path: string): ConfigFile {
    return { ...config, ClientTLSInfo: { CRLFile: path } };
}

export function foundingConfig(member: MemberConfig, token: string): ConfigFile {
    return { ...sealedConfig(member), "initial-cluster-state": "new", "initial-cluster-token": token };
}

/** `peerUrls` has one entry for each current member, the joiner included. A member with several URLs has commas between them. */
export function joiningConfig(member: MemberConfig, peerUrls: readonly string[]): ConfigFile {
    // Only the joiner's own name matters to etcd, and two equal names would count as one member.
    const entries = peerUrls.flatMap((urls, index) =>
        urls.split(",").map((url) => `${urls === member.peerUrl ? member.name : `_peer${index}`}=${url}`),
    );
    return { ...sealedConfig(member), "initial-cluster": entries.join(",") };
}

/** A few options have one name as a flag and another in the file. */
function fileSettings(settings: Settings): ConfigFile {
    const {
        "experimental-snapshot-catchup-entries": catchUp,
        "socket-reuse-address": reuseAddress,
        "socket-reuse-port": reusePort,
        ...rest
    } = settings;
    return {
        "experimental-snapshot-catch-up-entries": catchUp,
        "socket-options":
            reuseAddress || reusePort ? { "reuse-address": reuseAddress, "reuse-port": reusePort } : undefined,
        ...rest,
    };
}

function transportSecurity({ layout: { tlsDir }, hasPasswords, peerName }: MemberConfig): ConfigFile {
    const path = (file: keyof typeof TLS_FILES): string => `${tlsDir}/${TLS_FILES[file]}`;
    return {
        "client-transport-security": {
            "cert-file": path("server"),
            "key-file": path("server"),
            // A trusted CA alone would make etcd demand a certificate.
            ...(!hasPasswords && { "trusted-ca-file": path("clientCa"), "client-cert-auth": true }),
        },
        "peer-transport-security": {
            "cert-file": path("peerServer"),
            "key-file": path("peerServer"),
            "client-cert-file": path("peerClient"),
            "client-key-file": path("peerClient"),
            "trusted-ca-file": path("peerCa"),
            "client-cert-auth": true,
            ...(peerName && { "allowed-cn": [peerName] }),
        },
    };
}

/** Leaves out an intermediate CA's issuers. Otherwise members would also trust every sibling of that CA. */
export function trustFiles({ authorities }: Pki): Record<string, string> {
    return {
        [TLS_FILES.clientCa]: authorities
            .map(({ clientCa, otherCas = "" }) => `${splitCertificates(clientCa.cert)[0] ?? ""}${otherCas}`)
            .join(""),
        [TLS_FILES.peerCa]: authorities.map(({ peerCa }) => splitCertificates(peerCa.cert)[0]).join(""),
    };
}
