// The first login to a machine, against an SSH server in this process.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Server } from "ssh2";
import { afterEach, expect, test, vi } from "vitest";
import { parseHostKeys } from "../../drivers/ssh/connection/host-key";
import type { SshLogin } from "../../drivers/ssh/connection/login";
import { Run } from "../../dynamic-providers/host/run";
import { sshHost } from "../../dynamic-providers/platforms/ssh-host";
import { makeKey } from "../../tools/vms/machines";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { listen } from "../support/clients/listen";

afterEach(() => void vi.unstubAllEnvs());

const fingerprintOf = (key: string) => parseHostKeys(key).fingerprints[0];

async function machine(context: Cleanup) {
    const home = scratchFolder(context);
    const [own, ecdsa, other] = [makeKey(home, "own"), makeKey(home, "ecdsa", "-t", "ecdsa"), makeKey(home, "other")];
    const server = new Server({ hostKeys: [own.privateKey, ecdsa.privateKey] }, (client) => {
        client.on("authentication", (attempt) => attempt.accept()).on("error", () => {});
        context.onTestFinished(() => void client.end());
    });
    const port = await listen(context, server);
    const file = join(home, ".ssh", "known_hosts");
    mkdirSync(join(home, ".ssh"));
    vi.stubEnv("HOME", home);

    const lines: string[] = [];
    const run = new Run({ log: (_kind: string, line: string) => lines.push(line) });
    const login = { address: "127.0.0.1", port, user: "ops", sudo: false, privateKey: other.privateKey };
    const pin = async (more: Partial<SshLogin> = {}) => {
        const inputs = { name: "a", nodeId: "a", dataDir: "/", login: { ...login, ...more } };
        return fingerprintOf((await sshHost.create(inputs, run)).state.pins.host);
    };
    const keys = { own: own.publicKey, ecdsa: ecdsa.publicKey, other: other.publicKey };
    const know = (text: string) => writeFileSync(file, `${text}\n`);
    return { ...keys, home, file, name: `[127.0.0.1]:${port}`, login, lines, pin, know };
}

test.for(["plain", "hashed"])("a key that a %s entry of known_hosts contradicts is refused", async (kind, context) => {
    const { know, name, own, other, file, pin } = await machine(context);
    know(`elsewhere,${name} ${other}`);
    if (kind === "hashed") execFileSync("ssh-keygen", ["-q", "-H", "-f", file], { stdio: "ignore" });
    const message = await pin().catch(String);
    expect(message).toContain(`is ${fingerprintOf(own)}, and known_hosts has another for it`);
    expect(message).toContain(`ssh-keygen -R '${name}'`);
    expect(await pin({ hostKey: own })).toBe(fingerprintOf(own));
});

test("a bastion's key that known_hosts contradicts is refused, on EC2 too", async (context) => {
    const { know, name, other, login, pin } = await machine(context);
    know(`${name} ${other}`);
    await expect(pin({ bastion: login, machine: "i-1" })).rejects.toThrow(/its bastion: .* known_hosts has another/);
});

test("a machine that has no key of the type in known_hosts is refused at once", async (context) => {
    const { know, name, home, pin } = await machine(context);
    know(`${name} ${makeKey(home, "wide", "-t", "ecdsa", "-b", "384").publicKey}`);
    await expect(pin()).rejects.toThrow("is of another type, and known_hosts has another");
});

test("a key that known_hosts has revoked is refused", async (context) => {
    const { know, own, pin } = await machine(context);
    know(`@revoked * ${own}`);
    await expect(pin()).rejects.toThrow("lists as revoked");
});

test("a first key is printed, and an entry for another port says nothing of it", async (context) => {
    const { know, own, other, lines, pin } = await machine(context);
    know(`127.0.0.1 ${other}\n@cert-authority * ${other}`);
    expect(await pin()).toBe(fingerprintOf(own));
    expect(lines).toEqual([expect.stringContaining(fingerprintOf(own))]);
});

test("the key that known_hosts has is the one that is pinned, though the machine prefers another type", async (context) => {
    const { know, name, ecdsa, lines, pin } = await machine(context);
    await pin();
    know(`${name} ${ecdsa}`);
    expect(await pin()).toBe(fingerprintOf(ecdsa));
    expect(lines).toHaveLength(1);
});

test("known_hosts does not block an EC2 instance, whose address another has had", async (context) => {
    const { know, name, own, other, pin } = await machine(context);
    know(`${name} ${other}`);
    expect(await pin({ machine: "i-1" })).toBe(fingerprintOf(own));
});
