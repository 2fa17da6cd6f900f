// What a Keeper must do on every platform, with no Pulumi run and a client writing.
import { expect } from "vitest";
import { memberList, servedCertificate, withClient } from "../clients/client";
import type { Command } from "../command";
import { expectEventually, until } from "../system/waiting";
import { UP, type Outputs, type Stack } from "../stack";

type Member = Outputs["members"][number];

export const withKeeper = (args = "") => ({
    after: `const keeper = new etcd.Keeper("main", { cluster, ${args} });
        Object.assign(module.exports, { metricsUrl: keeper.metricsUrl, logLocation: keeper.logLocation });`,
});

export interface KeeperBed {
    stack: Stack;
    command: Command;
    /** Ends the member's process, and deletes its data. */
    wipe(member: Member): Promise<unknown>;
    /** So that no supervisor starts it again. */
    stop(member: Member): Promise<unknown>;
    /** With SIGKILL. */
    killKeeper(): Promise<unknown>;
    /** What changes when a member or the keeper restarts. */
    lives(): Promise<unknown>;
}

export const membersVia = (stack: Stack, outputs: Outputs, { clientUrl }: Member) =>
    withClient(clientUrl, stack.login(outputs), memberList).catch(() => []);

/** Returns once the member itself lists as many voters as the outputs, and has a new id. */
export function votesAgain(stack: Stack, outputs: Outputs, member: Member, deadlineMs = 180_000) {
    const isBack = async () => {
        const voters = (await membersVia(stack, outputs, member)).filter(({ isLearner }) => !isLearner);
        return (
            voters.length === outputs.members.length &&
            voters.some(({ name, id }) => name === member.name && id !== member.id)
        );
    };
    return until(`${member.name} votes again`, isBack, deadlineMs, 250);
}

/** `outputs` are of three members whose certificates last `lifetimeMs`. Returns the outputs after one more run. */
export async function healWithNobodyWatching(bed: KeeperBed, outputs: Outputs, lifetimeMs: number) {
    const { stack, command } = bed;
    const [a, b, c] = outputs.members;
    const began = Date.now();
    // Only a run renews a client's certificate, so the test's clients use the package's own.
    const { cert: clientCert, key: clientKey } = JSON.parse(await command.useKit()).spec.identity.pki.authorities[0]
        .admin;
    outputs = { ...outputs, clientCert, clientKey };
    const witness = stack.witness(outputs);
    const states = async () => {
        const { keepers } = await command.json("status");
        return keepers?.running.map(({ state, message }: Record<string, string>) => `${state}: ${message}`);
    };
    const becomesIdle = () => expectEventually(states, ["healthy: There is nothing to do."]);

    await bed.wipe(b);
    await votesAgain(stack, outputs, b);
    await becomesIdle();

    await bed.wipe(c);
    const hasLeft = async () => {
        const listed = await membersVia(stack, outputs, a);
        return listed.length > 0 && !listed.some(({ id }) => id === c.id);
    };
    await until("the keeper has removed the member", hasLeft, 120_000, 20);
    await bed.killKeeper();
    await votesAgain(stack, outputs, c);
    await becomesIdle();

    await bed.stop(a);
    await until(
        "the stopped member serves",
        async () => (await membersVia(stack, outputs, a)).length === 3,
        120_000,
        500,
    );
    expect((await membersVia(stack, outputs, a)).map(({ id }) => id)).toContain(a.id);

    // Only a certificate from the second renewal expires this late.
    for (const { clientUrl } of outputs.members) {
        const endOf = async () => Date.parse((await servedCertificate(clientUrl, stack.login(outputs))).validTo);
        await until(
            "it has been renewed twice",
            async () => (await endOf()) > began + 1.8 * lifetimeMs,
            3 * lifetimeMs,
            2000,
        );
    }
    await becomesIdle();
    const shown = (await command.start("status").ended).output;
    expect(shown).toMatch(/^Keeper +main: (healthy|repairing)$/m);
    expect(shown).toMatch(/ago: renewed the certificates of main-/);
    const { repairs } = (await command.json("status")).keepers;
    for (const [repair, { name }] of [
        ["rejoin", b],
        ["start", a],
    ] as const)
        expect(repairs).toContainEqual(expect.objectContaining({ repair, member: name, result: "done" }));
    await witness.verify(outputs.clientUrls);

    const lives = await bed.lives();
    const output = await stack.ok(...UP);
    expect(output.match(/step \d+ of \d+: (?!renew).*/g)).toBeNull();
    expect(output).not.toMatch(/Keeper\w+ main +(updat|creat|replac)/);
    expect(await bed.lives()).toEqual(lives);
    const healed = await stack.outputs();
    await stack.expectListed(healed);
    expect(healed.members.map(({ id }) => outputs.members.some((old) => old.id === id))).toEqual([true, false, false]);
    return healed;
}
