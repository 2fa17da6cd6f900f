import { once } from "node:events";
import { createServer as createHttp2Server, type ServerHttp2Stream } from "node:http2";
import { createServer, type AddressInfo } from "node:net";
import { expect, test, vi } from "vitest";
import { Admin } from "../../../etcd/client/admin";
import { Connection } from "../../../etcd/client/connection";

const CALLS = {
    status: (admin: Admin) => admin.status(),
    members: (admin: Admin) => admin.members(),
    hashKeys: (admin: Admin) => admin.hashKeys(1n, 3000),
};

// Or a member that has just started would be seen only after gRPC's back-off of a second.
test.for(Object.entries(CALLS))("after a failed %s, the next call dials again", async ([, call], context) => {
    let dials = 0;
    const server = createServer((socket) => (dials++, socket.destroy()));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const admin = new Admin(`127.0.0.1:${(server.address() as AddressInfo).port}`, {});
    context.onTestFinished(() => void (admin.close(), server.close()));
    for (let calls = 0; calls < 5; calls++) await expect(call(admin)).rejects.toThrow();
    expect(dials).toBeGreaterThanOrEqual(5);
});

// Each costs a TLS handshake, in the middle of a join.
test("all of etcd's services share one connection to a member", async (context) => {
    let connections = 0;
    const server = createHttp2Server().on("session", () => connections++);
    server.on("stream", (stream) => {
        stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
        stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" }));
        // An empty message.
        stream.resume().end(Buffer.alloc(5));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const admin = new Admin(`127.0.0.1:${(server.address() as AddressInfo).port}`, {});
    context.onTestFinished(() => void (admin.close(), server.close()));
    await admin.commitEmptyEntry();
    await admin.addLearner("http://127.0.0.1:1");
    await admin.put("key", "value");
    expect(connections).toBe(1);
});

test("a stream fails on etcd's silence, and not on the time that its reader takes", async (context) => {
    const server = createHttp2Server();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const connection = new Connection(`127.0.0.1:${(server.address() as AddressInfo).port}`, {});
    context.onTestFinished(() => void (vi.useRealTimers(), connection.close(), server.close()));
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });

    const messages = connection.streamMaintenance("Snapshot");
    const first = messages.next();
    const [stream] = (await once(server, "stream")) as [ServerHttp2Stream];
    stream.on("error", () => {}).respond({ "content-type": "application/grpc" });
    stream.write(Buffer.alloc(5));
    await first;

    await vi.advanceTimersByTimeAsync(10 * 60_000);
    stream.write(Buffer.alloc(5));
    expect(await messages.next()).toMatchObject({ done: false });

    const silence = expect(messages.next()).rejects.toThrow("nothing came for 60 s");
    await vi.advanceTimersByTimeAsync(60_000);
    await silence;
});
