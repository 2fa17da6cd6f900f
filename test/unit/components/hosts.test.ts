import * as pulumi from "@pulumi/pulumi";
import { expect, test } from "vitest";
import { formerNode, type Former } from "../../../components/cluster/reclaim";
import { portsOf } from "../../../components/platforms/hosts/check-args";
import { parse } from "../../../spec/checks";
import { mirrorOf } from "../../../spec/parts/paths";

test("a port that is undefined gets its default", () => {
    expect(portsOf({ client: undefined, peer: undefined, metrics: 9 }, false)).toEqual({
        client: 2379,
        peer: 2380,
        metrics: 9,
    });
});

test("a reclaim tells two hosts apart whose names come to one label", async () => {
    const nodes = [1, 2].map((host) => ({ name: `main-db-1-x${host}`, peerUrl: `https://10.0.0.${host}:2380` }));
    const placementOf = ({ peerUrl }: { peerUrl: string }) => ({ platform: "hosts", peerUrl });
    const made = pulumi.output({ nodes, placements: { "main-db-1": placementOf(nodes[1]) } });
    const former = { made, found: pulumi.output(nodes) } as unknown as Former;
    for (const node of nodes) {
        const found = formerNode(former, { label: "main-db-1", placement: placementOf(node) }, undefined);
        expect(await new Promise((resolve) => found.apply(resolve))).toEqual(node);
    }
});

test("an error about a mirror names that mirror's own argument and variable", () => {
    const mirror = mirrorOf("nodeMirror", "PULUMI_ETCD_NODE_MIRROR");
    expect(() => parse(mirror, "https://user:secret@mirror.test")).toThrow(
        /`nodeMirror` must.*PULUMI_ETCD_NODE_MIRROR/,
    );
});
