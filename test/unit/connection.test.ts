import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { expect, test } from "vitest";
import { Admin } from "../../etcd/admin";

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
