import { X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { copiesOf } from "../../dynamic-providers/cluster/route";
import { signerOf, trustBundle } from "../../etcd/pki/pki";
import { isServed } from "../support/checks/refusal";
import { secretsIn } from "../support/checks/secrets";
import { createPki } from "../support/pki";
import { EngineRun, HookedCluster, type Resource } from "./harness";

const cluster = HookedCluster.shared({ tls: true });

function inputsOf(resource: string) {
    const { identity, options } = cluster.outputs;
    const [ca, { lifetimeMs }] = [signerOf(identity.pki!).clientCa, options.leaves];
    return { ca, commonName: "app", lifetimeMs, token: identity.token, ownUrn: `urn:Certificate::${resource}` };
}

async function withCluster() {
    const command = new EngineRun();
    await cluster.register(command);
    return command;
}

/** Whether the member accepts it, and whether etcd has its copy. */
async function standing({ state: { cert, key } }: Resource<"Certificate">) {
    const login = { caCert: trustBundle(cluster.outputs.identity.pki!), clientCert: cert, clientKey: key };
    const isAccepted = await isServed(cluster.outputs.members[0].clientUrl, login);
    const copies = (await copiesOf(new EngineRun().run, cluster.route)) as { state?: { cert: string } }[];
    return { isAccepted, hasCopy: copies.some(({ state }) => state?.cert === cert) };
}

const [LIVE, GONE] = [true, false].map((is) => ({ isAccepted: is, hasCopy: is }));

describe("the delete of an old Certificate revokes it, and leaves its successor", () => {
    test.for([
        ["--replace", "after the create"],
        ["--replace", "before the create"],
        ["--replace", "in the next `up`"],
        ["rename", "after the create"],
        ["rename", "in the next `up`"],
    ])("%s, with the delete %s", async ([change, when]) => {
        const resource = `${change} ${when}`;
        const old = await (await withCluster()).register("Certificate", inputsOf(resource));
        const command = await withCluster();
        if (when === "before the create") await command.delete(old);
        const next = await (change === "rename"
            ? command.register("Certificate", inputsOf(`${resource}, renamed`))
            : command.register("Certificate", inputsOf(resource), old, { replace: true }));
        if (when === "after the create") await command.delete(old);
        if (when === "in the next `up`") await (await withCluster()).delete(old);
        expect([await standing(old), await standing(next)]).toEqual([GONE, LIVE]);
    });
});

test("a rename with an alias keeps the certificate, and moves its copy", async () => {
    const old = await (await withCluster()).register("Certificate", inputsOf("before"));
    const renamed = await (await withCluster()).register("Certificate", inputsOf("after"), old);
    expect([renamed.state.cert, await standing(renamed)]).toEqual([old.state.cert, LIVE]);
    const titles = (await copiesOf(new EngineRun().run, cluster.route))!.map(({ title }) => title);
    expect(titles.filter((title) => /::(before|after)"/.test(title))).toEqual(['certificate "urn:Certificate::after"']);
});

test("a delete in a process that has not seen the Cluster, as under `--target`, refuses and changes nothing", async () => {
    const old = await (await withCluster()).register("Certificate", inputsOf("targeted"));
    await expect(new EngineRun().delete(old)).rejects.toThrow("in a run that leaves out its Cluster");
    expect(await standing(old)).toEqual(LIVE);
});

test("a Certificate stores its own key alone, and is issued in a run that leaves out the Cluster", async () => {
    const made = await new EngineRun().register("Certificate", inputsOf("alone"));
    expect(secretsIn(JSON.stringify([made.inputs, { ...made.state, key: undefined }]))).toEqual([]);
    expect((await standing(made)).isAccepted).toBe(true);
});

test("one that an earlier release stored with its CA is kept, until another CA signs", async () => {
    const inputs = inputsOf("earlier");
    const made = await (await withCluster()).register("Certificate", inputs);
    const old = { ...made, inputs, state: { ...made.state, signer: undefined, issuer: inputs.ca.cert } };
    const command = await withCluster();
    const kept = await command.register("Certificate", inputs, old);
    expect([command.steps, secretsIn(JSON.stringify(kept.inputs))]).toEqual([[], []]);

    const ca = signerOf(await createPki()).clientCa;
    const { state } = await command.register("Certificate", { ...inputs, ca }, old);
    expect(new X509Certificate(state.cert).verify(new X509Certificate(ca.cert).publicKey)).toBe(true);
});
