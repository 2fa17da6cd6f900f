import { once } from "node:events";
import { createServer as createHttp2Server } from "node:http2";
import { createServer, type AddressInfo } from "node:net";
import { expect, test } from "vitest";
import { Admin } from "../../../etcd/client/admin";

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
    const admin = new Admin(`127.0.0.1:${(server.address() as AddressInfo).port}`, undefined);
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
    const admin = new Admin(`127.0.0.1:${(server.address() as AddressInfo).port}`, undefined);
    context.onTestFinished(() => void (admin.close(), server.close()));
    await admin.commitEmptyEntry();
    await admin.addLearner("http://127.0.0.1:1");
    await admin.put("key", "value");
    expect(connections).toBe(1);
});
