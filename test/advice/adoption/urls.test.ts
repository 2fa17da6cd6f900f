// Other people's members have any number of URLs, and this machine may reach few of them.
import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import { followAdvice } from "../../support/advice";
import { withClient } from "../../support/clients/client";
import { handMadeCluster, type HandMadeMember } from "../../support/hand-made";
import { until } from "../../support/system/waiting";
import { OneMember } from "./program";
import { relay } from "./relay";

/** As behind NAT: nothing answers at the URL that it advertises. */
const hidden = ({ sparePort }: HandMadeMember) => ({ "advertise-client-urls": `https://127.0.0.1:${sparePort}` });
/** A failure that the run only waits out would take minutes. */
const BRIEF = { timeouts: { start: "10s", join: "20s" } };

test("members are adopted behind a balancer, though their first URLs are plain HTTP or unreachable", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", ({ clientUrl, sparePort }) => ({
        "advertise-client-urls": `http://127.0.0.1:${sparePort},https://127.0.0.1:${sparePort},${clientUrl.replace("127.0.0.1", "localhost")}`,
    }));
    const balancer = await relay(context, old.endpoints);
    const stack = new OneMember(context);
    await stack.adopt(old, { endpoints: [balancer.url] }, BRIEF);
    await stack.expectHealthy(4);
    expect(stack.outputs.members.flatMap(({ adopted, clientUrl }) => (adopted ? clientUrl : [])).sort()).toEqual(
        old.endpoints.map((url) => url.replace("127.0.0.1", "localhost")).sort(),
    );
});

test("a member with two peer URLs is joined", async (context) => {
    const old = await handMadeCluster(
        context,
        "3.5.36",
        ({ name, peerUrl, sparePort }) => {
            const urls = [`http://127.0.0.1:${sparePort}`, peerUrl];
            const cluster = urls.map((url) => `${name}=${url}`).join();
            return {
                "listen-peer-urls": urls.join(),
                "initial-advertise-peer-urls": urls.join(),
                "initial-cluster": cluster,
            };
        },
        { size: 1 },
    );
    const stack = new OneMember(context);
    await stack.adopt(old, {}, BRIEF);
    await stack.expectHealthy(2);
});

test("a balancer that is the only way to the members is named", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", hidden, { size: 2 });
    const balancer = await relay(context, old.endpoints);
    const stack = new OneMember(context);
    await followAdvice("adopt-balancer", {
        meet: () => stack.adopt(old, { endpoints: [balancer.url] }, BRIEF),
        advice: RegExp(
            `${balancer.url} is a load balancer[^]*in turn as Node One, infra0[^]*list a URL for each member`,
        ),
        follow: () => stack.adopt(old),
        expectHealthy: () => stack.expectHealthy(3),
    });
});

test("etcd's gRPC proxy is named", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", {}, { size: 1, tls: false });
    const stack = new OneMember(context, false);
    const address = `127.0.0.1:${old.members[0].sparePort}`;
    const flags = {
        endpoints: old.endpoints[0],
        "listen-addr": address,
        "advertise-client-url": address,
        "data-dir": stack.folder,
    };
    const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const proxy = spawn("etcd", ["grpc-proxy", "start", ...words], { stdio: "ignore" });
    context.onTestFinished(() => void proxy.kill("SIGKILL"));
    await until("it serves", () => withClient(address, {}, (etcd) => etcd.get("theirs").string()).catch(() => null));
    await followAdvice("adopt-balancer", {
        meet: () => stack.adopt(old, { endpoints: [`http://${address}`] }, BRIEF),
        advice: /is a gRPC proxy.*list a URL for each member/,
        follow: () => stack.adopt(old),
        expectHealthy: () => stack.expectHealthy(2),
    });
});

test("a member that no URL reaches is named with what was dialled, and new `endpoints` count at any time", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", hidden, { size: 2 });
    const forward = await relay(context, [old.endpoints[1]]);
    const stack = new OneMember(context);
    await followAdvice("adopt-member-unreachable", {
        meet: () => stack.adopt(old, { endpoints: [old.endpoints[0]] }, BRIEF),
        advice: RegExp(
            `Node One:\\s+https://127.0.0.1:${old.members[1].sparePort} does not answer: .*ECONNREFUSED.*\\s+` +
                `${old.endpoints[0]} answers as infra0\\s+If a member runs, add a URL .* to \`adopt.endpoints\``,
        ),
        follow: () => stack.adopt(old, { endpoints: [old.endpoints[0], forward.url] }),
        expectHealthy: () => stack.expectHealthy(3),
    });

    forward.close();
    await stack.adopt(old, {}, BRIEF);
    await stack.expectHealthy(3);
});

test("a dead member does not keep the others from being retired", async (context) => {
    const old = await handMadeCluster(context);
    await old.stop(2);
    const stack = new OneMember(context);
    const { lines } = await stack.adopt(old, { retire: true });
    expect(lines.join("\n")).toContain(`${old.endpoints[2]} does not answer`);
    await stack.expectHealthy(1);
});

test("endpoints that stop answering before the first join are not taken for lost data", async (context) => {
    const old = await handMadeCluster(context, "3.5.36", {}, { size: 1 });
    const forward = await relay(context, old.endpoints);
    const stack = new OneMember(context);
    // This run stores the Pki, and fails before any node is made.
    await expect(stack.adopt(old, { endpoints: [forward.url] }, { size: 0 })).rejects.toThrow("no node");
    forward.close();
    await followAdvice("adopt-no-endpoint", {
        meet: () => stack.adopt(old, { endpoints: [forward.url] }, BRIEF),
        advice: RegExp(
            `${forward.url}: .*ECONNREFUSED[^]*Set \`adopt.endpoints\` to client URLs that this machine can reach`,
        ),
        follow: () => stack.adopt(old),
        expectHealthy: () => stack.expectHealthy(2),
    });
});
