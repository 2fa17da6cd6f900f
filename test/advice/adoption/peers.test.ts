// Old members that would refuse a new one are found before anything is made.
import { expect, test } from "vitest";
import { followAdvice } from "../../support/advice";
import { memberList, withClient } from "../../support/clients/client";
import { handMadeCluster, tlsFilesOf, type HandMadeMember } from "../../support/hand-made";
import { openSslCa } from "../../support/openssl";
import { scratchFolder } from "../../support/system/scratch";
import { OneMember } from "./program";

const NO_PEER_FILES = { "peer-cert-file": undefined, "peer-key-file": undefined, "peer-trusted-ca-file": undefined };

test.for([
    ["3.5.36", { "peer-cert-allowed-cn": "theirs" }],
    ["3.6.17", { "peer-cert-allowed-hostname": "localhost", "tls-max-version": "TLS1.2" }],
] as const)("a member of %s that allows only certain peers is named", async ([version, flags], context) => {
    const old = await handMadeCluster(context, version, flags, { size: 1 });
    const stack = new OneMember(context);
    await followAdvice("adopt-peer-name", {
        meet: () => stack.adopt(old),
        advice: RegExp(
            `infra0 at ${old.members[0].peerUrl}: .*"bad certificate"[^]*set \`adopt.peerName\` to (?:"(\\w+)"|its value)\\. .*hostname\`, restart`,
        ),
        follow: async ([, peerName]) => {
            expect(stack.nodes).toEqual([]);
            if ("peer-cert-allowed-cn" in flags) return void (await stack.adopt(old, { peerName }));
            await old.restart(0, {});
            await stack.adopt(old);
        },
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("peers on auto-TLS are named", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", { ...NO_PEER_FILES, "peer-auto-tls": true }, { size: 1 });
    const stack = new OneMember(context);
    await followAdvice("adopt-peer-tls", {
        meet: () => stack.adopt(old),
        advice: /signed by itself, as with --peer-auto-tls[^]*`--peer-key-file` signed by `adopt.ca`/,
        follow: async () => {
            await old.restart(0, {});
            await stack.adopt(old);
        },
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("peers with a CA of their own are named, and a later change of that CA is not ignored in silence", async (context) => {
    const folder = scratchFolder(context);
    const peerCa = openSslCa(folder, "peers");
    const { pem, trusted } = await tlsFilesOf(folder, peerCa);
    const flags = { "peer-cert-file": pem, "peer-key-file": pem, "peer-trusted-ca-file": trusted };
    const old = await handMadeCluster(context, "3.5.36", flags, { size: 1 });
    const stack = new OneMember(context);
    await followAdvice("adopt-peer-tls", {
        meet: () => stack.adopt(old),
        advice: /signed by ".*CN=peers", and not by ".*CN=etcd-ca"[^]*pass it as `adopt.peerCa`/,
        follow: () => stack.adopt(old, { peerCa }),
        expectHealthy: () => stack.expectHealthy(2),
    });
    const warning = "keeps the CAs that it was created with";
    expect((await stack.adopt(old, { peerCa })).lines.join()).not.toContain(warning);
    expect((await stack.adopt(old)).lines.join()).toContain(warning);
});

test("peers without TLS, beside clients with it, are named", async (context) => {
    const plainPeers = ({ name, peerUrl }: HandMadeMember) => {
        const url = peerUrl.replace("https", "http");
        return {
            ...NO_PEER_FILES,
            "listen-peer-urls": url,
            "initial-advertise-peer-urls": url,
            "initial-cluster": `${name}=${url}`,
        };
    };
    const old = await handMadeCluster(context, "3.5.36", plainPeers, { size: 1 });
    const stack = new OneMember(context);
    await followAdvice("adopt-peer-tls", {
        meet: () => stack.adopt(old),
        advice: /infra0: its peer URLs are http:[^]*change it first with `etcdctl member update`/,
        follow: async () => {
            await withClient(old.endpoints[0], old.login, async (etcd) => {
                const [{ id }] = await memberList(etcd);
                await etcd.cluster.memberUpdate({
                    ID: BigInt(`0x${id}`).toString(),
                    peerURLs: [old.members[0].peerUrl],
                });
            });
            await old.restart(0, {});
            await stack.adopt(old);
        },
        expectHealthy: () => stack.expectHealthy(2),
    });
});
