import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { checkEc2Args } from "../../../components/platforms/ec2/check-args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { MIRROR } from "../../../spec/parts/paths";
import { AwsEnvironments, LOGIN_VARIABLES, SCOPE } from "../../../drivers/aws-environment";
import { quote } from "../../../base/quote";
import { placeSlots } from "../../../dynamic-providers/platforms/ec2-plan";
import { Random } from "../../simulation/random";
import { parse } from "../../../spec/checks";

test("any text stays text in a shell", () => {
    const random = new Random(1);
    const words = Array.from({ length: 200 }, () =>
        Array.from({ length: 8 }, () => random.pick([..."'\"\\$`(){};&|*?~# \n!aé-"])).join(""),
    );
    expect(execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(quote).join(" ")}`], { encoding: "utf8" })).toBe(
        `${words.join("\0")}\0`,
    );
});

test("slots spread over zones, and keep their subnet, or else their zone", () => {
    const subnets = (ids: string) => ids.split(" ").map((id) => ({ id, zone: id[0], vpc: "v" }));
    const place = (size: number, ids: string, earlier?: string, offered = ids) =>
        placeSlots(size, subnets(ids), earlier ? subnets(earlier) : [], subnets(offered))
            .map(({ id }) => id)
            .join(" ");
    expect(place(5, "c1 a2 a1 b1")).toBe("a1 b1 c1 a1 b1");
    expect(place(3, "a0 a1 b1 c1 d1", "c1 a1 b1")).toBe("c1 a1 b1");
    expect(place(3, "a1 b2 c1", "a1 b1 c1")).toBe("a1 b2 c1");
    expect(place(3, "a1 c1 d1", "a1 b1 c1")).toBe("a1 d1 c1");
    // Only a shrink or a new zone moves a slot out of a crowded zone.
    expect(place(3, "a1 b1 c1", "a1 b1 a1")).toBe("a1 b1 a1");
    expect(place(3, "a1 b1 c1", "a1 b1 a1 c1 b1")).toBe("a1 b1 c1");
    expect(place(3, "a1 b1 c1", "a1 b1 a1", "a1 b1")).toBe("a1 b1 c1");
    expect(place(3, "a1 b1 c1 d1", "a1 b1 c1", "a1 b1 c1")).toBe("a1 b1 c1");
});

test("the AWS CLI acts as the provider does, with the newest credentials that the run has", () => {
    const environments = new AwsEnvironments();
    const ambient = { AWS_ACCESS_KEY_ID: "ambient", AWS_SESSION_TOKEN: "ambient" };
    const stored = { [SCOPE]: "one", AWS_REGION: "r", AWS_ACCESS_KEY_ID: "old", AWS_SESSION_TOKEN: "old" };
    expect(environments.resolve({ AWS_PROFILE: "p" }, ambient)).toEqual({ AWS_PROFILE: "p" });
    expect(environments.resolve(stored, ambient)).toEqual({ ...ambient, AWS_REGION: "r" });
    const roles = { [LOGIN_VARIABLES.assumeRoles]: "[]" };
    expect(environments.resolve({ ...stored, ...roles }, ambient)).toEqual({ ...ambient, ...roles, AWS_REGION: "r" });
    environments.learn({ [SCOPE]: "one", AWS_ACCESS_KEY_ID: "new" });
    expect(environments.resolve(stored, ambient)).toEqual({ [SCOPE]: "one", AWS_ACCESS_KEY_ID: "new" });
});

describe("an argument that is wrong is named, with its cure", () => {
    const host = { name: "a", address: "10.0.0.1" };
    test.for<[object, string]>([
        [{ hosts: undefined }, "`hosts` is missing"],
        [{ hosts: [] }, "at least one host"],
        [{ hosts: [host, host] }, 'two called "a"'],
        [{ hosts: [{ name: "a" }] }, "`hosts[0].address` is missing"],
        [{ hosts: [{ ...host, address: "ops@10.0.0.1" }] }, "with no user or port"],
        [{ hosts: [{ ...host, address: "10.0.0.1:22" }] }, "with no user or port"],
        [{ hosts: [{ ...host, address: "-oProxyCommand=x" }] }, "a host name"],
        [{ hosts: [{ ...host, name: Promise.resolve("a") }] }, "`hosts[0].name` decides which resources exist"],
        [{ privateKey: Buffer.from("key") }, 'read a file with "utf8"'],
        [{ dataDir: "data" }, "an absolute path"],
        [{ dataDir: "/tmp/etcd" }, "outside /tmp"],
        [{ ports: { client: 443 } }, "from 1024"],
        [{ privatekey: "x" }, "Did you mean `privateKey`?"],
    ])("by hosts(): %j", ([args, error]) => {
        expect(() => hosts({ hosts: [host], ...args })).toThrow(error);
    });

    const privateKey = "-----BEGIN OPENSSH PRIVATE KEY-----\nsecret";
    test.for<[string, () => unknown]>([
        ["`hosts` is an object", () => hosts({ hosts: { a: { ...host, privateKey } } as never })],
        ["`bastion` is a list", () => hosts({ hosts: [host], bastion: [{ ...host, privateKey }] as never })],
        ["`user` is a text that looks like a key", () => hosts({ hosts: [host], user: privateKey })],
        ['`hosts[0].address` is "ssh://a"', () => hosts({ hosts: [{ ...host, address: "ssh://me:secret@a" }] })],
        ["`ssh` is a list", () => checkEc2Args({ subnetIds: ["subnet-a"], ssh: [{ privateKey }] as never })],
        ["`mirror` is an object", () => parse(MIRROR, { url: "https://me:secret@a" })],
    ])("and no secret in it is printed: %s", ([said, check]) => {
        expect(check).toThrow(said);
        expect(check).not.toThrow("secret");
    });

    test("by the Cluster, if there are too few hosts", () => {
        expect(() => checkClusterArgs({ size: 3, platform: hosts({ hosts: [host] }) })).toThrow(
            "a size of at most 1, or more hosts",
        );
    });

    test.for<[object, string]>([
        [{ subnetIds: [] }, "at least one subnet"],
        [{ subnetIds: "subnet-a" }, "Pass a list"],
        [{ volume: { size: "20Gi" } }, "`volume.size`"],
        [{ volume: { iops: 10_001 } }, "at most 10000. Pass fewer, or a `volume.size` of at least 21"],
        [{ volume: { size: 1, iops: 3001 } }, "a volume of 1 GiB at most 3000"],
        [{ volume: { kmsKeyId: "alias/etcd" } }, "the key's ARN"],
        [{ clients: { cidrBlocks: ["10.0.0.1"] } }, "an IPv4 range"],
        [{ clients: { cidrBlocks: Promise.resolve([]) } }, "`clients.cidrBlocks` decides which resources exist"],
        [{ ssh: { via: "direct" } }, "Nothing opens port 22"],
        [{ ssh: { via: "bastion", from: {} } }, "go together"],
        [{ ssh: { timeout: "10" } }, '`ssh.timeout` is "10". Pass a duration above zero with its unit'],
        [{ endpoint: { type: "route53" } }, "needs `zoneId` and `name`"],
    ])("by ec2(): %j", ([args, error]) => {
        expect(() => checkEc2Args({ subnetIds: ["subnet-a"], ...args })).toThrow(error);
    });
});
