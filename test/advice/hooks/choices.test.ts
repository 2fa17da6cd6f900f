import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { UNKNOWN } from "../../../spec/unknown";
import { EngineRun, HookedCluster, type Program } from "../../hooks/harness";
import { followAdvice } from "../../support/advice";

const VERSION = "3.6.17";
const cluster = HookedCluster.shared({ tls: true, version: VERSION });
const expectHealthy = () => cluster.expectHealthy();
const up = (program: Program = {}) => cluster.up({ version: VERSION, ...program });
const membershipWith = (change: object) =>
    new EngineRun().register("Membership", { ...cluster.membership.inputs, ...change }, cluster.membership);

test("a node that cannot be prepared", () =>
    followAdvice("not-prepared", {
        meet: () => up({ version: "3.6.99" }),
        advice: /Cannot get etcd 3\.6\.99[^]*Fix that, and run `pulumi up`/,
        follow: () => up(),
        expectHealthy,
    }));

test("`version` taken out in the middle of a change", () =>
    followAdvice("version-not-chosen", {
        meet: () => membershipWith({ version: "3.6.99", isVersionImplied: true }),
        advice: /the change from (\S+) to \S+ had finished\. Set it to one of the two/,
        follow: ([, version]) => up({ version }),
        expectHealthy,
    }));

test("`--replace` on the Pki", () =>
    followAdvice("pki-replaced", {
        meet: () => membershipWith({ pkiId: UNKNOWN }),
        advice: /Run again without `--replace`/,
        follow: () => up(),
        expectHealthy,
    }));

test("`adopt` with the id of another cluster", () =>
    followAdvice("already-another-cluster", {
        meet: () => up({ data: { adopt: { endpoints: [cluster.outputs.members[0].clientUrl], clusterId: "f00" } } }),
        advice: /take `adopt` out/,
        follow: () => up(),
        expectHealthy,
    }));

test("a Snapshot whose folder cannot be made", async () => {
    const directory = join(cluster.folder, "backups");
    const { pkiId, clusterId } = cluster.outputs;
    const data = { slug: "main", backup: { directory, keep: 1 } };
    const take = () =>
        new EngineRun().register("Snapshot", { cluster: cluster.route, pkiId, clusterId, data, triggers: [] });
    writeFileSync(directory, "");
    await followAdvice("snapshot-not-taken", {
        meet: take,
        advice: /backups[^]*Fix that, and run `pulumi up`/,
        async follow() {
            rmSync(directory);
            expect(existsSync((await take()).state.location)).toBe(true);
        },
        expectHealthy,
    });
});

test("a User while auth is off", async () => {
    const credentials = ['user "app"'];
    await followAdvice("auth-not-chosen", {
        meet: () => up({ credentials }),
        advice: /Set `auth: true` on the Cluster/,
        follow: () => up({ credentials, options: { auth: true } }),
        expectHealthy,
    });
    expect(cluster.membership.state.isAuthOn).toBe(true);
});
