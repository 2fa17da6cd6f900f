// Stands in front of moto, and reports every call. It is also every program's HTTP proxy, and refuses requests for any
// other host.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { createCa, createLeaf } from "../../../etcd/pki/x509";
import type { Cleanup } from "../../support/system/scratch";
import { listen } from "../../support/clients/listen";
import { callOf, type Call } from "./calls";
import type { Params } from "./moto";
import { answerTo } from "./tunnels";

export class Relay {
    url = "";
    /** Signs the certificate of the Instance Connect Endpoint. */
    caCert = "";
    /** Requests for another host, and those that could not be recorded or that moto failed at. */
    readonly faults: string[] = [];

    constructor(
        private readonly motoUrl: () => string,
        private readonly record: (call: Call) => Promise<void>,
    ) {}

    async listen(context: Cleanup) {
        const ca = await createCa("relay");
        const leaf = { name: "aws", usages: ["serverAuth" as const], hosts: ["localhost"], lifetimeMs: 3600_000 };
        const secure = createSecureServer(await createLeaf(ca, leaf));
        const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
            this.pass(request, response).catch((error) => {
                this.faults.push(String(error));
                response.writeHead(400).end();
            }),
        );
        // The CLI dials an Instance Connect Endpoint on port 443 only, so it gets here through its proxy.
        server.on("connect", ({ url }: IncomingMessage, socket: Duplex) => {
            socket.on("error", () => {});
            if (url !== "localhost:443") return void (this.faults.push(`CONNECT ${url}`), socket.destroy());
            socket.write("HTTP/1.1 200 OK\r\n\r\n");
            secure.emit("connection", socket);
        });
        for (const each of [server, secure]) each.on("upgrade", (request, socket) => this.endTunnel(request, socket));
        this.url = `http://127.0.0.1:${await listen(context, server)}`;
        this.caCert = ca.cert;
    }

    private async pass(request: IncomingMessage, response: ServerResponse) {
        const { method, url = "" } = request;
        if (!url.startsWith("/")) throw new Error(`${method} ${url}`);
        const sent = await text(request);
        const call = callOf(request, sent);
        await this.record(call);
        const own = answerTo(call, this.url);
        if (own) return void response.end(own);

        const headers = Object.entries(request.headers as Params).filter(([name]) =>
            /^(authorization|content-type|x-amz-)/.test(name),
        );
        const answer = await fetch(this.motoUrl() + url, { method, body: sent || undefined, headers });
        const said = await answer.text();
        // The SDKs would retry it for minutes.
        if (answer.status >= 500) throw new Error(`moto failed at ${call.action}: ${said.slice(-1000)}`);
        response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" }).end(said);
    }

    /** No machine is behind a tunnel. */
    private async endTunnel(request: IncomingMessage, socket: Duplex) {
        socket.on("error", () => {});
        try {
            await this.record(callOf(request, ""));
        } catch (error) {
            this.faults.push(String(error));
        }
        socket.end("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
    }
}
