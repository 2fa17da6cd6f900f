// Chooses a cluster and a user as client-go does, and so as Pulumi's provider does. @kubernetes/client-node has other
// rules: the last file's context wins, a name in two files is an error, and with no file it dials localhost.
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { loadAll, YAMLException } from "js-yaml";
import { withBrackets } from "../../../base/addresses";

/** A provider's own settings. With no `kubeconfig`, the ambient one is used. */
export type Login = Partial<Record<"kubeconfig" | "context" | "cluster", string>>;

interface ClusterEntry {
    server?: string;
    "proxy-url"?: string;
    "certificate-authority"?: string;
    "certificate-authority-data"?: string;
}

interface UserEntry {
    "client-certificate"?: string;
    "client-key"?: string;
    tokenFile?: string;
    exec?: { apiVersion?: string; command?: string; env?: object[] | null; provideClusterInfo?: boolean };
}

interface ConfigFile {
    "current-context"?: string;
    contexts?: { name?: string; context?: { cluster?: string; user?: string; namespace?: string } }[] | null;
    clusters?: { name?: string; cluster?: ClusterEntry }[] | null;
    users?: { name?: string; user?: UserEntry | null }[] | null;
}

export interface Selection {
    /** The context's name, for people. */
    context: string;
    namespace: string;
    cluster: ClusterEntry & { server: string };
    user: UserEntry;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

export function select(login: Login): Selection {
    const files = login.kubeconfig ? [readGiven(login.kubeconfig)] : readAmbient();
    const name = login.context || files.map((file) => file["current-context"]).find(Boolean);
    const contexts = files.flatMap((file) => file.contexts ?? []);
    const context = contexts.find((entry) => entry.name === name)?.context;
    if (!name || !context) {
        const known = contexts.map((entry) => entry.name).join(", ") || "none";
        throw new Error(
            `The kubeconfig has no ${name ? `context "${name}"` : "current context"} (its contexts: ${known}). ` +
                "Set `context` on the Kubernetes provider, or run `kubectl config use-context`.",
        );
    }
    const clusterName = login.cluster || context.cluster;
    const cluster = files.flatMap((file) => file.clusters ?? []).find((entry) => entry.name === clusterName)?.cluster;
    if (!cluster?.server)
        throw new Error(`The kubeconfig has no server for the cluster "${clusterName ?? ""}". Add it.`);
    // Like kubectl, take a server with no scheme to speak TLS.
    const server = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
    if (!URL.canParse(server))
        throw new Error(`The server of the cluster "${clusterName ?? ""}" in the kubeconfig is not a URL. Correct it.`);
    const user = files.flatMap((file) => file.users ?? []).find((entry) => entry.name === context.user)?.user ?? {};
    return {
        context: name,
        namespace: context.namespace || "default",
        cluster: { ...cluster, server },
        user: withPluginRequest(user, cluster),
    };
}

/** Like the provider, accepts a path or the text itself, and resolves relative paths in it from the working folder. */
function readGiven(pathOrText: string): ConfigFile {
    const path = pathOrText.replace(/^~(?=\/|$)/, () => homedir());
    return existsSync(path)
        ? parse(readText(path), path)
        : parse(pathOrText, "The provider's `kubeconfig` names no file, and");
}

function readAmbient(): ConfigFile[] {
    const paths = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter);
    const found = paths.filter((path) => existsSync(path));
    if (found.length > 0) return found.map((path) => anchored(parse(readText(path), path), dirname(path)));
    const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
    if (host && port && existsSync(`${SERVICE_ACCOUNT}/token`)) return [inCluster(host, port)];
    throw new Error(
        `There is no kubeconfig at ${paths.join(" or ")}. Set KUBECONFIG, or \`kubeconfig\` on the Kubernetes provider.`,
    );
}

/** PowerShell's `>` writes UTF-16, which client-go reads. */
function readText(path: string): string {
    if (statSync(path).isDirectory()) throw new Error(`${path} is a folder. Give the path of the kubeconfig in it.`);
    const bytes = readFileSync(path);
    return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0] ?? 0] ?? "utf-8").decode(bytes);
}

function parse(text: string, origin: string): ConfigFile {
    try {
        // `json` lets the last of two equal keys win, as it does in client-go.
        const file = loadAll(text, null, { json: true })[0] ?? {};
        const given = (list: string): unknown => Reflect.get(Object(file) as object, list) ?? [];
        const flat = ["clusters", "contexts", "users"].find((list) => !Array.isArray(given(list)));
        if (flat) throw new Error(`${origin} has \`${flat}\` that are not a list. Begin each entry with "- ".`);
        if (typeof file === "object") return file;
    } catch (error) {
        // The parser's message quotes the text, which holds keys.
        if (!(error instanceof YAMLException)) throw error;
        throw new Error(`${origin} is not valid YAML: ${error.reason}, on line ${error.mark.line + 1}. Correct it.`);
    }
    throw new Error(`${origin} is not a kubeconfig. Pass the path or the text of one.`);
}

function anchored(file: ConfigFile, folder: string): ConfigFile {
    for (const { cluster } of file.clusters ?? []) {
        if (cluster?.["certificate-authority"])
            cluster["certificate-authority"] = resolve(folder, cluster["certificate-authority"]);
    }
    for (const { user } of file.users ?? []) {
        for (const key of ["client-certificate", "client-key", "tokenFile"] as const) {
            if (user?.[key]) user[key] = resolve(folder, user[key]);
        }
        if (user?.exec?.command?.includes("/")) user.exec.command = resolve(folder, user.exec.command);
    }
    return file;
}

function inCluster(host: string, port: string): ConfigFile {
    const name = "in-cluster";
    const server = `https://${withBrackets(host)}:${port}`;
    const namespace = readFileSync(`${SERVICE_ACCOUNT}/namespace`, "utf8").trim();
    return {
        "current-context": name,
        contexts: [{ name, context: { cluster: name, user: name, namespace } }],
        clusters: [{ name, cluster: { server, "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt` } }],
        users: [{ name, user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
    };
}

/** client-go passes a request to a credential plugin and client-node does not, so we add it. */
function withPluginRequest({ exec, ...user }: UserEntry, cluster: ClusterEntry): UserEntry {
    if (!exec) return user;
    const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
    const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
    return { ...user, exec: { ...exec, env: [...(exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }] } };
}
