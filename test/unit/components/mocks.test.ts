// A user's own unit tests, of programs that contain a Cluster.
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { ec2 } from "../../../aws";
import {
    alertRules,
    Cluster,
    hosts,
    Keeper,
    local,
    Proxy,
    Role,
    Snapshot,
    type KeeperArgs,
    type ProxyArgs,
} from "../../../index";
import { kubernetes } from "../../../kubernetes";
import { mockResource } from "../../../testing";

const valueOf = <Value>(output: pulumi.Output<Value>) => new Promise<Value>((resolve) => output.apply(resolve));
let instances = 0;
const AWS: Record<string, object> = {
    getSubnet: { id: "subnet-a", availabilityZone: "a", vpcId: "vpc-1", arn: "arn:aws:ec2:eu-west-1:1:subnet" },
    getInstanceType: { supportedArchitectures: ["arm64"] },
    getAmi: { id: "ami-01" },
};

await pulumi.runtime.setMocks({
    newResource(args) {
        const { id, state } = args.name.startsWith("bare") ? { id: args.name, state: args.inputs } : mockResource(args);
        const made = {
            privateIp: `10.0.${++instances >> 8}.${instances % 256}`,
            metadata: { name: args.name, ...args.inputs.metadata },
        };
        return { id, state: { ...state, ...(/^(aws|kubernetes):/.test(args.type) && made) } };
    },
    call: ({ token }) => AWS[token.split(":").at(-1)!],
});

const PLATFORMS = {
    local: () => local(),
    hosts: () => hosts({ hosts: ["a", "b", "c"].map((name) => ({ name, address: `${name}.test` })) }),
    kubernetes: () => kubernetes({ namespace: "etcd", podMonitor: {} }),
    ec2: () => ec2({ subnetIds: ["subnet-a"] }),
};

describe.for(Object.entries(PLATFORMS))("under setMocks, on %s", ([name, platform]) => {
    test("mockResource gives every output its shape", async () => {
        const cluster = new Cluster(name, { platform: platform(), backup: { directory: "/backups" } });
        const proxy = new Proxy(`${name}-front`, { cluster, size: 2 });
        expect(new Set(await valueOf(cluster.clientUrls)).size).toBe(3);
        expect(new Set(await valueOf(proxy.clientUrls)).size).toBe(2);
        expect(await valueOf(proxy.clientUrls)).not.toContain((await valueOf(cluster.clientUrls))[0]);
        expect(await valueOf(cluster.version)).toMatch(/^3\.6\./);
        expect(Object.values(await valueOf(proxy.clientConfig().files)).join()).toMatch(
            /CERTIFICATE[^]*CERTIFICATE[^]*PRIVATE KEY/,
        );
        expect(await valueOf(new Role("app", { cluster }).name)).toBe("app");
        expect(await valueOf(new Snapshot("now", { cluster }).location)).toBe("/mock/now.db");
        expect(await valueOf(new Keeper(name, { cluster }).logLocation)).toMatch(/keeper\.log|journalctl|kubectl logs/);
    });

    test("mocks that only hand back inputs work too", async () => {
        const cluster = new Cluster(`bare-${name}`, { platform: platform(), version: "3.7.4" });
        const proxy = new Proxy("bare-front", { cluster });
        expect(await valueOf(cluster.version)).toBe("3.7.4");
        expect(await valueOf(cluster.clientConfig().apiServerFlags)).toBeUndefined();
        expect(await valueOf(proxy.clientUrls)).toBeInstanceOf(Array);
        // As under `--continue-on-error`, the cluster has no id.
        await valueOf(new Keeper("bare-keeper", { cluster }).logLocation);
    });
});

test("Proxies take their cluster's providers, and may depend on it", async () => {
    const provider = new Provider("ours");
    const cluster = new Cluster("shared", {}, { providers: [provider] });
    const proxies = ["one", "two"].map((name) => new Proxy(name, { cluster }, { dependsOn: cluster }));
    for (const proxy of proxies) {
        expect(await valueOf(proxy.clientUrls)).toHaveLength(2);
        expect(proxy.getProvider("kubernetes:core/v1:Service")).toBe(provider);
    }
});

test("clientConfig prefers the stable endpoint, and names no file without TLS", async () => {
    const config = new Cluster("main", { platform: PLATFORMS.kubernetes() }).clientConfig({ directory: "/pki/" });
    const endpoint = "https://main-client.etcd.svc.cluster.local:2379";
    expect(await valueOf(config.apiServerFlags)).toEqual([
        `--etcd-servers=${endpoint}`,
        "--etcd-cafile=/pki/ca.crt",
        "--etcd-certfile=/pki/client.crt",
        "--etcd-keyfile=/pki/client.key",
    ]);
    expect(await valueOf(config.kubeadm)).toEqual({
        external: {
            endpoints: [endpoint],
            caFile: "/pki/ca.crt",
            certFile: "/pki/client.crt",
            keyFile: "/pki/client.key",
        },
    });
    expect(await Promise.all([config.files, config.kubeadm].map(pulumi.isSecret))).toEqual([true, false]);

    const plain = new Cluster("plain", { platform: PLATFORMS.hosts(), tls: false }).clientConfig();
    expect(await valueOf(plain.etcdctlEnvironment)).toEqual({
        ETCDCTL_ENDPOINTS: "http://a.test:2379,http://b.test:2379,http://c.test:2379",
    });
    expect(await valueOf(plain.files)).toEqual({});
});

test.for([
    [{ size: 0 }, "`size` is 0"],
    [{ size: 4, platform: PLATFORMS.hosts() }, "the platform has 3 hosts"],
    [{ prefix: "/p" }, "Proxy has no argument `prefix`"],
    [{ resolverPrefix: "/proxies/" }, "`resolverPrefix` is"],
    [{ resolverTtlSeconds: 5 }, "Pass both, or neither"],
    [{ resolverPrefix: "/p", resolverTtlSeconds: "5s" }, "`resolverTtlSeconds` is"],
    [{ namespace: "a\nb" }, "`namespace` is"],
    [{ platform: { setUp: local().setUp } }, "cannot run proxies"],
    [{ cluster: {} }, "`cluster` is not a Cluster"],
    [{ cluster: undefined }, "`cluster` is not a Cluster"],
    [{ cluster: pulumi.output({}) }, "`cluster` is not a Cluster"],
] as [object, string][])("a Proxy refuses %j", ([args, message]) => {
    expect(() => new Proxy("front", { cluster: new Cluster("main"), ...args } as ProxyArgs)).toThrow(message);
});

test.for([
    ["local", { duties: { rejion: false } }, "Did you mean `rejoin`"],
    ["local", { duties: { start: "no" } }, "`duties.start` is"],
    ["local", { duties: pulumi.output({}) }, "`duties`"],
    ["local", { moveAfter: "5m" }, "`moveAfter` is only for pods"],
    ["local", { metricsPort: 80 }, "`metricsPort` is 80"],
    ["local", { cluster: {} }, "`cluster` is not a Cluster"],
    ["hosts", { slot: 3 }, "slots are 0 to 2"],
    ["hosts", { image: "node:24" }, "`image` is only for pods"],
    ["hosts", { metricsHost: "all" }, "`metricsHost` is"],
    ["kubernetes", { moveAfter: "15" }, "with its unit"],
    ["kubernetes", { slot: 1 }, "`slot` is only for machines"],
] as [keyof typeof PLATFORMS, object, string][])("a Keeper on %s refuses %j", ([platform, args, message]) => {
    const cluster = new Cluster("main", { platform: PLATFORMS[platform]() });
    expect(() => new Keeper("main", { cluster, ...args } as KeeperArgs)).toThrow(message);
});

test("a Keeper refuses a platform of the user's own, and points to the command", () => {
    const cluster = new Cluster("main", {
        platform: { setUp: (context) => ({ ...local().setUp(context), keepers: undefined }) },
    });
    expect(() => new Keeper("main", { cluster })).toThrow("`etcd-cluster keep`");
});

test("alertRules refuses what would break its expressions", () => {
    expect(() => alertRules({ selector: '{job="etcd"}' })).toThrow("`selector` is");
    expect(() => alertRules({ backupEvery: "daily" })).toThrow("`backupEvery` is");
    expect(JSON.stringify(alertRules({ selector: 'job="a", namespace=~"b|c"' }))).not.toContain("Backup");
});
