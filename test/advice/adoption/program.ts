// A program of one member on `local()` that adopts a cluster or brings CAs, run through the hooks.
import { expect } from "vitest";
import type { WantedAuthority } from "../../../dynamic-providers/identity/authorities";
import type { Kind } from "../../../dynamic-providers/kinds";
import { signerOf, trustBundle } from "../../../etcd/pki/pki";
import { parseArguments } from "../../../spec/arguments";
import { EngineRun, HookedCluster, type Program, type Resource } from "../../hooks/harness";
import { contentsOf, memberList, withClient } from "../../support/clients/client";
import type { HandMade } from "../../support/hand-made";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

/** Passes inputs that the harness's cluster leaves out. */
class CommandWith extends EngineRun {
    constructor(private readonly more: Partial<Record<Kind, object>>) {
        super();
    }

    override register<K extends Kind>(kind: K, given: object, old?: Resource<K>, options = {}) {
        return super.register(kind, { ...given, ...this.more[kind] }, old, options);
    }
}

export class OneMember extends HookedCluster {
    constructor(context: Cleanup, tls = true) {
        super(tls);
        this.folder = scratchFolder(context);
    }

    /** `changes` go into `adopt`. */
    adopt({ endpoints, clusterId, ca }: HandMade, changes: object = {}, program: Program = {}) {
        const { login } = { ...program.options } as { login?: string };
        const given = { endpoints, clusterId, ...(this.tls && { ca }), ...changes };
        const { adopt } = parseArguments({ tls: this.tls, adopt: given });
        return this.up({ ...program, data: { adopt } }, new CommandWith({ Release: { adopt }, Pki: { adopt, login } }));
    }

    withCas(...given: (string | WantedAuthority)[]) {
        const authorities = given.map((name) => (typeof name === "string" ? { name } : name));
        const options = { authorities: authorities.map(({ name }) => name) };
        return this.up({ options }, new CommandWith({ Pki: { authorities } }));
    }

    /** Every member that the outputs list serves and has the same keys, and there are so many voters and no learner. */
    async expectHealthy(voters: number, keys = ["theirs"]) {
        const { members, identity } = this.outputs;
        const { pki, passwords } = identity;
        const admin = pki && signerOf(pki).admin;
        const login = {
            caCert: pki && trustBundle(pki),
            clientCert: admin?.cert,
            clientKey: admin?.key,
            clientPassword: passwords?.client,
        };
        const urls = members.map(({ clientUrl }) => clientUrl);
        const listed = await withClient(urls[0], login, memberList);
        expect([urls.length, listed.map(({ isLearner }) => isLearner)]).toEqual([voters, Array(voters).fill(false)]);
        expect(await contentsOf(urls, login)).toEqual(keys);
    }
}
