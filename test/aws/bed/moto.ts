// moto, and the calls that the test makes to it as the account's administrator. Those are not recorded.
import { join } from "node:path";
import type { Cleanup } from "../../support/system/scratch";
import { REGION, startServer, TOOLS } from "./tools";

export type Params = Record<string, string>;

const VERSIONS: Params = { ec2: "2016-11-15", iam: "2010-05-08", elasticloadbalancing: "2015-12-01" };

/** The content of every XML element of that name. */
export const within = (xml: string, tag: string) =>
    [...xml.matchAll(new RegExp(`<${tag}>(.*?)</${tag}>`, "gs"))].map(([, content]) => content);

export class Moto {
    private constructor(readonly url: string) {}

    static async start(context: Cleanup, env: NodeJS.ProcessEnv) {
        const command = [join(TOOLS, "conda/bin/python"), join(import.meta.dirname, "serve_moto.py")];
        const own = { ...env, PYTHONPATH: join(TOOLS, "moto"), MOTO_ENABLE_AMI_VALIDATION: "true" };
        return new Moto(await startServer(context, command, own, /Running on (http:\S+)\s/));
    }

    /** moto tells the services apart by the scope of the signature, which it does not check. */
    async send(service: string, path: string, body?: string, headers: Params = {}) {
        const authorization = `AWS4-HMAC-SHA256 Credential=made-up/20250101/${REGION}/${service}/aws4_request`;
        const method = body === undefined ? "GET" : "POST";
        const response = await fetch(this.url + path, { method, body, headers: { authorization, ...headers } });
        const text = await response.text();
        if (!response.ok) throw new Error(`moto refused ${path} ${body}: ${text}`);
        return text;
    }

    query(service: string, Action: string, params: Params = {}) {
        const body = String(new URLSearchParams({ Action, Version: VERSIONS[service], ...params }));
        return this.send(service, "/", body, { "content-type": "application/x-www-form-urlencoded" });
    }
}
