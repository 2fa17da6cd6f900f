import * as pulumi from "@pulumi/pulumi";
import { beforeAll, describe, expect, test } from "vitest";
import type { HostArgs, HostsArgs } from "../../../components/platforms/hosts/args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { Cluster } from "../../../index";
import { mockResource } from "../../../testing";

beforeAll(() => pulumi.runtime.setMocks({ newResource: mockResource, call: () => ({}) }));

let count = 0;
function loginWith(shared: Partial<HostsArgs>, own: Partial<HostArgs>) {
    const platform = hosts({ ...shared, hosts: [{ name: "a", address: "a.test", ...own }] });
    const [{ credentials }] = new Cluster(`logins-${count++}`, { platform }).nodes;
    return new Promise((resolve) => pulumi.output(credentials as object).apply(resolve));
}

describe("a host's own login wins", () => {
    const bastion = { address: "jump.test", user: "ops" };

    test("its agent over a shared key, for its bastion too", async () => {
        const login = await loginWith({ privateKey: "shared", passphrase: "open", bastion }, { agent: "/own" });
        const byAgent = { agent: "/own", privateKey: undefined, passphrase: undefined };
        expect(login).toMatchObject({ ...byAgent, bastion: byAgent });
    });

    test("its route over a shared one of the other kind", async () => {
        expect(await loginWith({ bastion }, { proxyCommand: "own" })).toMatchObject({
            proxyCommand: "own",
            bastion: undefined,
        });
        expect(await loginWith({ proxyCommand: "shared" }, { bastion })).toMatchObject({
            bastion,
            proxyCommand: undefined,
        });
    });

    test("its key, which a shared passphrase still opens", async () => {
        const login = await loginWith({ privateKey: "shared", passphrase: "open" }, { privateKey: "own" });
        expect(login).toMatchObject({ privateKey: "own", passphrase: "open" });
    });

    test("but not an Output that turns out to be unset", async () => {
        const unset = pulumi.output(undefined);
        const login = await loginWith({ privateKey: "shared", user: "ops" }, { agent: unset, user: unset });
        expect(login).toMatchObject({ privateKey: "shared", user: "ops" });
    });
});

const pair = (a: Omit<HostArgs, "name">, b: Omit<HostArgs, "name">, shared = {}) =>
    hosts({
        ...shared,
        hosts: [
            { name: "a", ...a },
            { name: "b", ...b },
        ],
    });

test.for<[Omit<HostArgs, "name">, Omit<HostArgs, "name">, string]>([
    [{ address: "10.0.0.1" }, { address: "10.0.0.1" }, "10.0.0.1"],
    [{ address: "One.test" }, { address: "one.test." }, "one.test"],
    [{ address: "[fd00::1]" }, { address: "fd00:0:0::1" }, "[fd00::1]"],
    [{ address: "x.test", peerAddress: "10.0.0.1" }, { address: "10.0.0.1" }, "10.0.0.1"],
    [
        { address: "x.test", peerAddress: "10.0.0.1" },
        { address: "x.test", port: 22, peerAddress: "10.0.0.2" },
        "x.test",
    ],
])("two hosts with one address are refused: %j and %j", ([a, b, address]) => {
    expect(() => pair(a, b)).toThrow(`The hosts "a" and "b" are both reached at ${address}`);
});

test("hosts may share an SSH address behind different ports or bastions, and Outputs are not taken for equal", () => {
    const [a, b] = ["10.0.0.1", "10.0.0.2"].map((peerAddress) => ({ address: "gate.test", peerAddress }));
    const via = (address: string) => ({ bastion: { address, user: "ops" } });
    expect(() => pair({ ...a, port: 2201 }, { ...b, port: 2202 })).not.toThrow();
    expect(() => pair({ ...a, ...via("east") }, { ...b, ...via("west") })).not.toThrow();
    expect(() => pair({ address: pulumi.output("a") }, { address: pulumi.output("b") })).not.toThrow();
});
