// The real AWS SDK, against the stand-in on loopback.
import { writeFileSync } from "node:fs";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { LOGIN_VARIABLES, SCOPE } from "../../../drivers/aws-environment";
import { Aws } from "../../../drivers/ec2/api";
import { createDriver } from "../../../drivers/ec2/driver";
import { recordListing, targetListing } from "../../../drivers/ec2/listing";
import { dial } from "../../../drivers/ssh/connection/dial";
import { SshDriver } from "../../../drivers/ssh/driver";
import { Run } from "../../../dynamic-providers/host/run";
import { awsAccess, type AwsAccessState } from "../../../dynamic-providers/platforms/aws-access";
import { dnsName } from "../../../dynamic-providers/platforms/dns-name";
import { createCa, createLeaf } from "../../../etcd/pki/x509";
import { answerSdk, serveApi } from "../../support/aws/api";
import { Endpoints } from "../../support/aws/endpoints";
import { resolveToLoopback, startProxy } from "../../support/clients/network";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { until } from "../../support/system/waiting";
import { listen } from "../../support/clients/listen";

const REGION = { AWS_REGION: "eu-west-1" };
const DNS = { zoneId: "Z1", name: "etcd.example", owner: "ours" };
const ADDRESS = "127.0.0.1";

afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));

function setEnv(env: Record<string, string | undefined>) {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

async function account(context: Cleanup) {
    const endpoints = new Endpoints(async () => true);
    const { env, logins, server } = await serveApi(context, endpoints);
    for (const name of Object.keys(process.env)) if (/^AWS_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
    setEnv(env);
    const run = new Run({ log: () => {} });
    context.onTestFinished(() => run.connections.close());

    const now = performance.now.bind(performance);
    let skipped = 0;
    vi.spyOn(performance, "now").mockImplementation(() => now() + skipped);
    const skip = (ms: number) => (skipped += ms);
    const aws = (stored = {}) => new Aws(run.connections, { ...REGION, ...stored });
    const target = (stored = {}) => targetListing(aws(stored), "arn", ADDRESS, 2379);
    return { endpoints, logins, server, run, skip, aws, target };
}

test("a target is registered, serves, drains and is gone", async (context) => {
    const { target, skip, endpoints } = await account(context);
    const listing = target();
    for (const listed of [true, false]) {
        await listing.change(listed);
        expect(await listing.read()).toEqual({ listed, inService: !listed });
        skip(2000);
        expect(await listing.read()).toEqual({ listed, inService: listed });
        expect(endpoints.addresses()).toEqual(listed ? [ADDRESS] : []);
    }
});

test.for(["TargetGroupNotFound", "InvalidTarget"])("%s fails only a registration", async (code, context) => {
    const { target, endpoints } = await account(context);
    const answer = vi.spyOn(endpoints, "answer").mockRejectedValue(new Error(`${code}: it is gone`));
    await target().change(false);
    await expect(target().change(true)).rejects.toThrow(RegExp(`^aws elbv2 register-targets: ${code}.*: it is gone$`));
    answer.mockRejectedValue(new Error("AccessDenied: no"));
    await expect(target().change(false)).rejects.toThrow("aws elbv2 deregister-targets: AccessDenied: no");
});

test("a record serves once it has spread, and until caches have dropped it", async (context) => {
    const { aws, skip, endpoints } = await account(context);
    const listing = recordListing(aws(), DNS, ADDRESS);
    await listing.change(true);
    expect([...endpoints.records.values()]).toEqual([
        {
            Name: "etcd.example.",
            Type: "A",
            SetIdentifier: `ours/${ADDRESS}`,
            MultiValueAnswer: "true",
            TTL: "10",
            ResourceRecords: [{ Value: ADDRESS }],
        },
    ]);
    expect(await listing.read()).toEqual({ listed: true, inService: false });
    skip(2000);
    expect(await listing.read()).toEqual({ listed: true, inService: true });
    await listing.change(false);
    skip(2000);
    expect(await listing.read()).toEqual({ listed: false, inService: true });
    skip(10_000);
    expect(await listing.read()).toEqual({ listed: false, inService: false });
});

test("deleting a name removes this cluster's records, and no other's", async (context) => {
    const { aws, run, endpoints } = await account(context);
    for (const owner of ["ours", "theirs"])
        for (const address of [ADDRESS, "127.0.0.2"])
            await recordListing(aws(), { ...DNS, owner }, address).change(true);
    await dnsName.delete!("name", { ...DNS, environment: REGION }, run);
    expect([...endpoints.records.keys()]).toEqual([`theirs/${ADDRESS}`, "theirs/127.0.0.2"]);
});

test("calls are signed with the region, the profile and the keys that the CLI would choose", async (context) => {
    const { target, logins, run } = await account(context);
    const warn = vi.spyOn(console, "warn");
    const file = join(scratchFolder(context), "credentials");
    const profiles = ["ambient", "given"].map(
        (name) => `[${name}]\naws_access_key_id=${name}-profile\naws_secret_access_key=x\n`,
    );
    writeFileSync(file, profiles.join(""));
    setEnv({ AWS_SHARED_CREDENTIALS_FILE: file, AWS_PROFILE: "ambient", AWS_REGION: "us-west-2" });
    const loginFor = async (stored: object) => (await target(stored).read(), logins.at(-1));
    const keys = (AWS_ACCESS_KEY_ID: string) => ({ [SCOPE]: "one", AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY: "x" });
    const session = { ...keys("stored"), AWS_SESSION_TOKEN: "stored-token" };

    expect(await loginFor({})).toBe("made-up eu-west-1");
    expect(await loginFor({ AWS_PROFILE: "given" })).toBe("given-profile eu-west-1");
    expect(await loginFor(session)).toBe("stored eu-west-1 stored-token");
    setEnv({ AWS_SESSION_TOKEN: "ambient-token" });
    expect(await loginFor(keys("stored"))).toBe("stored eu-west-1");
    expect(await loginFor(session)).toBe("made-up eu-west-1 ambient-token");
    run.connections.aws.learn({ ...REGION, ...keys("program") });
    expect(await loginFor(session)).toBe("program eu-west-1");
    setEnv({ AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined });
    expect(await loginFor({})).toBe("ambient-profile eu-west-1");
    expect(warn).not.toHaveBeenCalled();
});

test("a profile's role is assumed", async (context) => {
    const { target, logins, endpoints } = await account(context);
    const file = join(scratchFolder(context), "credentials");
    writeFileSync(
        file,
        "[base]\naws_access_key_id=base\naws_secret_access_key=x\n[role]\nrole_arn=arn:aws:iam::1:role/r\nsource_profile=base\n",
    );
    setEnv({ AWS_SHARED_CREDENTIALS_FILE: file });
    const Credentials = {
        AccessKeyId: "assumed",
        SecretAccessKey: "x",
        SessionToken: "token",
        Expiration: "2999-01-01T00:00:00Z",
    };
    vi.spyOn(endpoints, "answer").mockResolvedValueOnce({ Credentials });
    await target({ AWS_PROFILE: "role" }).read();
    expect(logins).toEqual(["base eu-west-1", "assumed eu-west-1 token"]);
});

/** The stored variables of a provider with these arguments. Each role's key is named after the role. */
async function loggedIn(context: Cleanup, provider: object) {
    const { run, endpoints, ...rest } = await account(context);
    const asked: object[] = [];
    const answer = endpoints.answer.bind(endpoints);
    vi.spyOn(endpoints, "answer").mockImplementation(async (command, input) => {
        if (!input.RoleArn) return answer(command, input);
        asked.push(input);
        const keys = { AccessKeyId: input.RoleArn, SecretAccessKey: "x", SessionToken: "token" };
        return { Credentials: { ...keys, Expiration: "2999-01-01T00:00:00Z" } };
    });
    const names: Record<string, string> = { ...LOGIN_VARIABLES, profile: "AWS_PROFILE" };
    const given = Object.fromEntries(Object.entries(provider).map(([key, value]) => [names[key], value]));
    const { environment } = (await awsAccess.check!({}, { ...given, ...REGION } as never, run)) as AwsAccessState;
    /** What a tunnel's command finds in its environment. */
    const seenByCli = (variables: string) => {
        const proxyCommand = ["sh", "-c", `echo "${variables}" >&2`];
        const login = { address: ADDRESS, port: 22, user: "u", agent: "none", sudo: false, proxyCommand, environment };
        return dial(login, run.connections).catch((error: Error) => error.message.split(" said: ")[1]);
    };
    return { ...rest, asked, environment, seenByCli };
}

test("the tunnel gets the region in the variables of both versions of the CLI", async (context) => {
    const { seenByCli } = await loggedIn(context, {});
    setEnv({ AWS_DEFAULT_REGION: "us-west-2" });
    expect(await seenByCli("$AWS_REGION $AWS_DEFAULT_REGION")).toBe("eu-west-1 eu-west-1");
});

test("the provider's roles are assumed in turn, for calls and for the tunnel", async (context) => {
    const first = { roleArn: "first", externalId: "ours", duration: "20m", tags: { team: "a" } };
    const { target, environment, logins, asked, seenByCli } = await loggedIn(context, {
        assumeRoles: JSON.stringify([first, { roleArn: "second", sessionName: "ci" }]),
    });
    await target(environment).read();
    expect(logins).toEqual(["made-up eu-west-1", "first eu-west-1 token", "second eu-west-1 token"]);
    expect(asked).toMatchObject([
        { ExternalId: "ours", DurationSeconds: "1200", "Tags.member.1.Key": "team" },
        { RoleSessionName: "ci" },
    ]);
    expect(await seenByCli("$AWS_ACCESS_KEY_ID $AWS_SESSION_TOKEN")).toBe("second token");
    logins.length = 0;
    expect(await seenByCli("$AWS_ACCESS_KEY_ID")).toBe("second");
    expect(logins).toEqual([]);
});

test("the provider's web identity needs no keys, and comes before its roles", async (context) => {
    const webIdentityTokenFile = join(scratchFolder(context), "token");
    writeFileSync(webIdentityTokenFile, "jwt\n");
    const { target, environment, logins, asked } = await loggedIn(context, {
        assumeRoleWithWebIdentity: { roleArn: "web", webIdentityTokenFile },
        assumeRoles: [{ roleArn: "last" }],
    });
    setEnv({ AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined });
    await target(environment).read();
    expect(asked[0]).toMatchObject({ RoleArn: "web", WebIdentityToken: "jwt" });
    expect(logins).toEqual(["", "web eu-west-1 token", "last eu-west-1 token"]);
});

test.for([
    ["sharedConfigFiles", "profile ", "$AWS_CONFIG_FILE"],
    ["sharedCredentialsFiles", "", "$AWS_SHARED_CREDENTIALS_FILE"],
])("the profile is found in the provider's %s", async ([argument, prefix, variable], context) => {
    const folder = scratchFolder(context);
    const files = ["ours", "other"].map((name) => {
        writeFileSync(join(folder, name), `[${prefix}${name}]\naws_access_key_id=${name}\naws_secret_access_key=x\n`);
        return join(folder, name);
    });
    const { target, environment, logins, seenByCli } = await loggedIn(context, { profile: "ours", [argument]: files });
    await target(environment).read();
    expect(logins).toEqual(["ours eu-west-1"]);
    expect(await seenByCli(variable)).toBe(files[0]);
});

test.for([
    ["HTTPS_PROXY", "http://", "", 1],
    ["https_proxy", "", "", 1],
    ["HTTPS_PROXY", "http://", "aws.test", 0],
    ["HTTP_PROXY", "http://", "", 0],
] as const)(
    "with %s=%s… and NO_PROXY=%s, %i calls pass the proxy",
    async ([name, scheme, NO_PROXY, count], context) => {
        const { target, endpoints } = await account(context);
        const ca = await createCa("stand-in");
        const leaf = await createLeaf(ca, {
            name: "aws",
            usages: ["serverAuth"],
            hosts: ["aws.test"],
            lifetimeMs: 3600_000,
        });
        const port = await listen(context, createSecureServer(leaf, answerSdk(endpoints)));
        const { asked, address } = await startProxy(context);
        resolveToLoopback(context);
        const AWS_CA_BUNDLE = join(scratchFolder(context), "ca.crt");
        writeFileSync(AWS_CA_BUNDLE, ca.cert);
        const AWS_ENDPOINT_URL = `https://aws.test:${port}`;
        setEnv({
            [name]: scheme + address,
            NO_PROXY,
            AWS_CA_BUNDLE,
            AWS_ENDPOINT_URL,
        });

        expect(await target().read()).toEqual({ listed: false, inService: false });
        expect(asked).toEqual(Array(count).fill(`aws.test:${port}`));
    },
);

test("a call whose connection breaks is made again", async (context) => {
    const { target, endpoints, server, logins } = await account(context);
    vi.spyOn(endpoints, "answer").mockImplementationOnce(() => new Promise(() => server.closeAllConnections()));
    await target().change(true);
    expect(logins).toHaveLength(2);
});

test("a call that gets no answer ends at its deadline", async (context) => {
    const { target, endpoints } = await account(context);
    const deadline = new AbortController();
    vi.spyOn(AbortSignal, "timeout").mockReturnValue(deadline.signal);
    vi.spyOn(endpoints, "answer").mockImplementation(() => new Promise(() => deadline.abort()));
    await expect(target().read()).rejects.toThrow("aws elbv2 describe-target-health: no answer in 60 s");
});

test("closing the run ends its connections to AWS", async (context) => {
    const { target, server, run } = await account(context);
    server.keepAliveTimeout = 600_000;
    const count = () => new Promise((resolve) => server.getConnections((_error, open) => resolve(open)));
    await target().read();
    expect(await count()).toBe(1);
    run.connections.close();
    await until("it has ended", async () => (await count()) === 0);
    await expect(target().read()).rejects.toThrow("aws elbv2 describe-target-health");
});

async function whileAwsFails(context: Cleanup, role?: "proxy") {
    const { endpoints, run, skip } = await account(context);
    vi.spyOn(SshDriver.prototype, "inspect").mockResolvedValue({ running: true, hasData: true, ticket: "ticket" });
    const answer = vi.spyOn(endpoints, "answer").mockRejectedValue(new Error("AccessDenied: no"));
    const ports = { client: 1, peer: 2, metrics: 3 };
    const options = { dataDir: "/", metricsHost: ADDRESS, ports, endpoint: { targetGroupArn: "arn" } };
    const urls = { peerUrl: "http://127.0.0.1:2", clientUrl: "http://127.0.0.1:1" };
    const node = { id: "i-1", name: "a", ...urls, driver: "ec2", role, options };
    return { answer, skip, driver: createDriver(node, { address: ADDRESS, environment: REGION }, run.connections) };
}

test("a member whose target group cannot be read is neither drained nor dead, until a read says so", async (context) => {
    const { driver, answer, skip } = await whileAwsFails(context);
    for (let reads = 0; reads < 2; reads++) {
        expect(await driver.inspect()).toMatchObject({ running: true, listed: false, inService: true });
        skip(2000);
    }
    answer.mockResolvedValue({ TargetHealthDescriptions: [{ TargetHealth: { State: "healthy" } }] });
    expect(await driver.inspect()).toMatchObject({ listed: true, inService: true });
});

test("a proxy whose target group cannot be read is unlisted and awaited before it stops", async (context) => {
    const { driver, answer } = await whileAwsFails(context, "proxy");
    expect(await driver.inspect()).toMatchObject({ running: true, listed: true });
    answer.mockResolvedValueOnce({});
    await driver.list!(false);
    expect(await driver.inspect()).toMatchObject({ listed: false, inService: true });
});
