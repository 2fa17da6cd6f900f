import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { isIP, type AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import { expect, test, type TestContext } from "vitest";
import { messageOf } from "../../../base/errors";
import { Admin } from "../../../etcd/client/admin";
import { SERVER_NAME, signerOf } from "../../../etcd/pki/pki";
import { createLeaf } from "../../../etcd/pki/x509";
import { createPki } from "../../support/pki";

/** Calls an adopted member at `host`, whose certificate is for `hosts`. It answers each call with the SNI that it got. */
async function call(context: TestContext, host: string, hosts: string[]) {
    const pki = await createPki();
    const leaf = await createLeaf(signerOf(pki).clientCa, {
        name: "theirs",
        usages: ["serverAuth"],
        hosts,
        lifetimeMs: 60_000,
    });
    const server = createSecureServer(leaf).on("stream", (stream) => {
        const message = `SNI=${String((stream.session!.socket as TLSSocket).servername)}`;
        stream.respond(
            { "content-type": "application/grpc", "grpc-status": "2", "grpc-message": message },
            { endStream: true },
        );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const admin = new Admin(`${host}:${(server.address() as AddressInfo).port}`, { pki }, host.replace(/[[\]]/g, ""));
    context.onTestFinished(() => {
        admin.close();
        server.close();
    });
    return admin.status().then(String, messageOf);
}

test("an adopted member's address is not sent as SNI, and its name is", async (context) => {
    const [, sent] = /SNI=(.*)/.exec(await call(context, "127.0.0.1", ["127.0.0.1"]))!;
    expect(isIP(sent)).toBe(0);
    expect(await call(context, "localhost", ["localhost"])).toContain("SNI=localhost");
});

test("an adopted member's certificate is still checked against its address", async (context) => {
    expect(await call(context, "127.0.0.1", ["127.0.0.2", "localhost", SERVER_NAME])).toContain(
        "IP: 127.0.0.1 is not in the cert's list",
    );
});
