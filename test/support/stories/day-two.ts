// An etcd upgrade and a CA rotation, for every platform's suite.
import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { isServed } from "../checks/refusal";
import { servedCertificate, withClient, type Credentials } from "../clients/client";
import { UP, type Outputs, type Stack } from "../stack";
import { Witness } from "../clients/witness";
import type { Cleanup } from "../system/scratch";

const FATAL = 'settings: { "auth-token": "jwt,sign-method=RS256,priv-key=/no/such/key" }';

/** Takes a cluster on 3.6 through an upgrade that fails and is rolled back, and then through one that works. */
export async function upgradeWithOneFailure(stack: Stack, first: Outputs) {
    const witness = stack.witness(first);
    const versions = () =>
        Promise.all(
            first.clientUrls.map(
                async (url) => (await withClient(url, stack.login(first), (etcd) => etcd.maintenance.status())).version,
            ),
        );

    expect(await stack.declare(`version: "3.7.4", ${FATAL}`).fails(...UP)).toMatch(
        /invalid auth options[^]*put back as it was, on etcd 3.6.17, and serves/,
    );
    expect(await versions()).toEqual(["3.6.17", "3.6.17", "3.6.17"]);

    expect(await stack.declare('version: "3.7.4"').up()).toMatchObject({ version: "3.7.4", members: first.members });
    expect(await versions()).toEqual(["3.7.4", "3.7.4", "3.7.4"]);
    await witness.verify(first.clientUrls);
}

/** Clients take up the outputs after each phase, and those that are one phase behind keep working. `next` is code. */
export async function rotateCa(context: Cleanup, stack: Stack, first: Outputs, next = '"next"') {
    const phase = async (authorities: string, behind: Outputs) => {
        const witness = new Witness(context, first.clientUrls, stack.login(behind));
        const outputs = await stack.declare(`certificates: { authorities: [${authorities}] }`).up();
        await witness.verify(first.clientUrls);
        return outputs;
    };
    const accepts = (login: Credentials) => isServed(first.clientUrls[0], login);

    const both = await phase(`"initial", ${next}`, first);
    expect(both.caCert).toContain(first.caCert);
    expect(both.clientCert).toBe(first.clientCert);
    const last = await phase(next, await phase(`${next}, "initial"`, both));

    expect(last.caCert).not.toContain(first.caCert);
    expect(last.members).toEqual(first.members);
    for (const url of last.clientUrls)
        expect((await servedCertificate(url, stack.login(last))).checkIssued(new X509Certificate(last.caCert))).toBe(
            true,
        );
    expect(await accepts(stack.login(last))).toBe(true);
    expect(await accepts(stack.login({ ...first, caCert: last.caCert }))).toBe(false);
    return last;
}
