// Sends a signing request to Vault or to a command. Neither's secrets ever reach a message.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { http, https } from "follow-redirects";
import { spawnGroup } from "../../base/children";
import { messageOf } from "../../base/errors";
import { ifPresent } from "../../base/files";
import { createAgent } from "../../base/http/agent";
import { parseJson } from "../../base/json";
import { readCertificates } from "./ca-files";
import type { OutsideSigner, VaultSigner } from "./pki";
import { SignerFault } from "./signer-fault";

const VAULT_MS = 15_000;
/** A command may wait for a hardware key. */
const COMMAND_MS = 60_000;

export interface SigningRequest {
    /** PKCS#10, as PEM. It has the common name, the other names and the usages. */
    csr: string;
    name: string;
    seconds: number;
}

/** Returns PEM: the certificate, and any of its issuers that the signer has sent. */
export async function askSigner(signer: OutsideSigner, request: SigningRequest): Promise<string> {
    try {
        return await ("vault" in signer ? askVault(signer.vault, request) : askCommand(signer.command, request));
    } catch (error) {
        const reason = messageOf(error).replace(/\s+/g, " ").trim().slice(0, 500).replace(/\.$/, "");
        const hint = "vault" in signer && hintFor(reason, signer.vault);
        throw new SignerFault(signer, `did not sign: ${reason}${hint ? `. ${hint}` : ""}`);
    }
}

function hintFor(reason: string, { address }: VaultSigner): string | false {
    if (reason.startsWith("HTTP 403"))
        return "Check `vault.mount` and `vault.role`, and that the token is valid and may update that path";
    if (/unable to (verify|get)|self-signed/.test(reason))
        return "Pass the CA of Vault's own certificate as `vault.caCert`";
    return (
        address.startsWith("http:") &&
        /ECONNRESET|EPIPE|HTTP 400.*: ?$/.test(reason) &&
        "If Vault serves TLS, use https"
    );
}

interface VaultReply {
    errors?: string[];
    data?: { certificate?: string; issuing_ca?: string; ca_chain?: string[] };
}

async function askVault(vault: VaultSigner, { csr, name, seconds }: SigningRequest): Promise<string> {
    const { address, mount = "pki", role, namespace, caCert } = vault;
    const url = new URL(`/v1/${[...mount.split("/"), "sign", role].map(encodeURIComponent).join("/")}`, address);
    const headers = {
        authorization: `Bearer ${await tokenFor(vault)}`,
        ...(namespace && { "x-vault-namespace": namespace }),
    };
    const ca = caCert && readCertificates(caCert, "vault.caCert").join("");
    const signal = AbortSignal.timeout(VAULT_MS);
    const options = { method: "POST", headers, signal, ca, agent: await createAgent({ ca }) };
    // A standby sends us on to the active server, and the library would drop the token on the way.
    const beforeRedirect = (next: { protocol?: string | null; headers?: object }): void => {
        if (next.protocol === url.protocol) next.headers = { ...next.headers, ...headers };
    };
    const request = (url.protocol === "https:" ? https : http).request(url, { ...options, beforeRedirect });
    request.end(JSON.stringify({ csr, common_name: name, exclude_cn_from_sans: true, ttl: `${seconds}s` }));
    const [response] = (await once(request, "response").catch((error: unknown) => {
        throw signal.aborted ? new Error(`no answer in ${VAULT_MS / 1000} s`) : error;
    })) as [IncomingMessage];
    const { errors = [], data } = (parseJson(await text(response)) ?? {}) as VaultReply;
    if (!data?.certificate)
        throw new Error(`HTTP ${response.statusCode ?? 0} from ${url.pathname}: ${errors.join("; ")}`);
    return [data.certificate, data.issuing_ca, ...(data.ca_chain ?? [])].join("\n");
}

/** As Vault's own command finds it. */
async function tokenFor({ token }: VaultSigner): Promise<string> {
    const given = token ?? process.env.VAULT_TOKEN?.trim();
    const found = given?.length ? given : await ifPresent(readFile(join(homedir(), ".vault-token"), "utf8"));
    if (!found?.trim()) throw new Error("there is no token. Set VAULT_TOKEN, run `vault login`, or pass `vault.token`");
    return found.trim();
}

async function askCommand([program = "", ...args]: string[], { csr, seconds }: SigningRequest): Promise<string> {
    const { child, end } = spawnGroup(program, args, { ...process.env, ETCD_CERTIFICATE_SECONDS: String(seconds) });
    const signal = AbortSignal.timeout(COMMAND_MS);
    try {
        child.stdin.on("error", () => undefined).end(csr);
        const closed = once(child, "close", { signal }) as Promise<[number | null]>;
        const [printed, complaint, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
        if (code !== 0) throw new Error(`exit code ${code ?? "none"}: ${complaint.slice(-400)}`);
        return printed;
    } catch (error) {
        throw signal.aborted ? new Error(`it has not ended in ${COMMAND_MS / 1000} s`) : error;
    } finally {
        end();
    }
}
