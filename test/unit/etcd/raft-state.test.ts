import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "vitest";
import { readRaftState } from "../../../etcd/metrics/raft-state";

// A real cluster cannot be made to send a message between two given reads. Here, "x" is a read that finds a new one.
test.concurrent.for([
    ["heartbeats", "xxx", true],
    ["a new leader's heartbeats", "..xxx", true],
    ["silence", "", false],
    ["calls for votes from two voters", "xx..xx..xx", false],
] as const)("a learner that names a leader and hears %s", async ([, heard, hasLeader], { onTestFinished }) => {
    let reads = 0;
    const server = createServer((_, response) => {
        const messages = heard.slice(0, reads++).replaceAll(".", "").length;
        response.end(`etcd_server_has_leader 1\netcd_network_peer_received_bytes_total{From="a1"} ${messages}\n`);
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");

    const state = await readRaftState({ address: `127.0.0.1:${(server.address() as AddressInfo).port}` }, 1000);

    expect(state.hasLeader).toBe(hasLeader);
});
