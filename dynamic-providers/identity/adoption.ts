import { randomBytes, randomUUID } from "node:crypto";
import { Diagnosis } from "../../base/diagnosis";
import type { Pool } from "../../drivers/pool";
import type { Admin } from "../../etcd/client/admin";
import { CLIENT_NAME, FIRST_AUTHORITY } from "../../etcd/pki/pki";
import { withAdoptable } from "../../reconciler/adoption/readiness";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Identity } from "../../spec/spec";
import { adoptedAuthority } from "./adopted-ca";

export function loginToAdopted(adopt: AdoptOptions | undefined): Identity["adopted"] {
    const { password, through } = adopt ?? {};
    return (password ?? through) ? { ...(password && { password }), ...(through && { through }) } : undefined;
}

/** Throws if the cluster cannot be adopted, and warns of clients that the new members would refuse. */
export async function checkAdoption(
    adopt: AdoptOptions,
    login: string | undefined,
    pool: Pool,
    warn: (line: string) => void,
): Promise<void> {
    const visitor = await visitorOf(adopt, warn);
    await withAdoptable(adopt, visitor, pool, async (answers) => {
        if (login === "password") return refuseTheirClientUser(answers[0]?.admin);
        if (!visitor.pki) return;
        const { cutOffWarning } = await import("../../reconciler/adoption/other-cas.js");
        const warning = await cutOffWarning(
            answers.map(({ address }) => address),
            visitor.pki,
        );
        if (warning) warn(warning);
    });
}

/** The package would replace that user's password. */
async function refuseTheirClientUser(admin: Admin | undefined): Promise<void> {
    if (!(await admin?.access.rolesOf(CLIENT_NAME))) return;
    throw new Diagnosis(
        "other-client-user",
        `The cluster to adopt has a user called "${CLIENT_NAME}", and that name is for \`clientPassword\`. ` +
            `Move its clients to another user, and run \`etcdctl user delete ${CLIENT_NAME}\`.`,
    );
}

/** What the identity must remember of the old members' auth, which can be told only before new members join. */
export async function authOfAdopted(adopt: AdoptOptions, pool: Pool): Promise<Pick<Identity, "tokenKey" | "hadAuth">> {
    return withAdoptable(adopt, await visitorOf(adopt), pool, async (answers) => {
        const hasJwts = (await Promise.all(answers.map(({ admin }) => admin.givesJwts()))).includes(true);
        return {
            tokenKey: hasJwts ? randomBytes(32).toString("hex") : undefined,
            hadAuth: (await answers[0]?.admin.access.isEnabled()) || undefined,
        };
    });
}

/** A throwaway identity, for inspecting the cluster to adopt before Pki exists. */
export async function visitorOf(adopt: AdoptOptions, warn?: (line: string) => void): Promise<Identity> {
    const authority = await adoptedAuthority(FIRST_AUTHORITY, adopt, warn);
    return {
        token: randomUUID(),
        signingKey: randomUUID(),
        pki: authority && { authorities: [authority] },
        adopted: loginToAdopted(adopt),
    };
}
