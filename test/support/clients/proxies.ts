// Test servers that stand between us and a member, or between two members.
import { once } from "node:events";
import { connect as connectHttp2, createServer as createHttp2Server, type ClientHttp2Session } from "node:http2";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { Transform } from "node:stream";
import type { Cleanup } from "../system/scratch";

export interface CallHooks {
    /** The call is passed on once this settles. */
    before?(method: string): unknown;
    /** The member has answered. Return "drop" to keep the answer from the caller, or "cut" to end it halfway. */
    after?(method: string, succeeded: boolean): unknown;
}

/** A gRPC proxy without TLS. Returns its address. */
export async function grpcProxy(context: Cleanup, target: string, hooks: CallHooks) {
    const sessions = new Set<{ destroy(): void }>();
    const server = createHttp2Server().on("session", (session) => {
        let upstream: ClientHttp2Session | undefined;
        sessions.add(session);
        session.on("close", () => upstream?.destroy()).on("error", () => {});
        session.on("stream", async (stream, headers) => {
            const method = headers[":path"]!.split("/").at(-1)!;
            stream.on("error", () => {});
            await hooks.before?.(method);
            if (stream.destroyed) return;
            if (!upstream || upstream.closed || upstream.destroyed)
                upstream = connectHttp2(`http://${target}`).on("error", () => {});
            const call = upstream.request(headers);
            const chunks: Buffer[] = [];
            let outcome: Record<string, unknown> = { "grpc-status": "14", "grpc-message": "the member is gone" };
            const keepOutcome = (fields: Record<string, unknown>) => {
                if ("grpc-status" in fields)
                    outcome = { "grpc-status": fields["grpc-status"], "grpc-message": fields["grpc-message"] ?? "" };
            };
            stream.pipe(call);
            // A lease's keep-alive is a stream, which the caller ends only after an answer.
            stream.once("data", () => method === "LeaseKeepAlive" && setImmediate(() => call.end()));
            call.on("response", keepOutcome)
                .on("trailers", keepOutcome)
                .on("error", () => {});
            call.on("data", (chunk) => chunks.push(chunk));
            call.on("close", async () => {
                const verdict = await hooks.after?.(method, outcome["grpc-status"] === "0");
                if (verdict === "drop" || stream.destroyed || stream.closed) return;
                const reply = Buffer.concat(chunks);
                stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
                stream.on("wantTrailers", () => stream.sendTrailers(outcome as Record<string, string>));
                stream.end(verdict === "cut" ? reply.subarray(0, reply.length >> 1) : reply);
            });
        });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => {
        server.close();
        for (const session of sessions) session.destroy();
    });
    return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A TCP link to a member's peer port, which a test can slow down or cut. */
export class PeerLink {
    bytesPerSecond = Infinity;
    private isOpen = true;
    private readonly sockets = new Set<Socket>();
    private readonly server = createServer((caller) => {
        if (!this.isOpen) return void caller.destroy();
        const member = connect(this.targetPort, "127.0.0.1");
        for (const socket of [caller, member]) {
            this.sockets.add(socket.setNoDelay());
            socket
                .on("error", () => {})
                .on("close", () => {
                    this.sockets.delete(socket);
                    caller.destroy();
                    member.end();
                });
        }
        caller.pipe(this.throttle()).pipe(member).pipe(caller);
    });

    constructor(private readonly targetPort: number) {}

    /** Returns the URL at which peers reach the member. */
    async listen(context: Cleanup) {
        await once(this.server.listen(0, "127.0.0.1"), "listening");
        context.onTestFinished(() => {
            this.cut();
            this.server.close();
        });
        return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    }

    cut() {
        this.isOpen = false;
        for (const socket of this.sockets) socket.destroy();
    }

    mend() {
        this.isOpen = true;
    }

    private throttle() {
        return new Transform({
            transform: (chunk, _encoding, done) => {
                if (this.bytesPerSecond === Infinity) done(null, chunk);
                else setTimeout(done, (1000 * chunk.length) / this.bytesPerSecond, null, chunk);
            },
        });
    }
}
