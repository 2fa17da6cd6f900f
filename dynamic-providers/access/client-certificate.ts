import { X509Certificate } from "node:crypto";
import { messageOf } from "../../base/errors";
import { isDue, type KeyPair, type Validity } from "../../etcd/pki/pki";
import { titleOf, type Copies, type Copy } from "../../reconciler/stored/copies";
import type { Revocation } from "../../spec/status";
import { parseTimeouts } from "../../spec/parts/timeouts";
import { changed, known, type Previewed } from "../../spec/unknown";
import { copiesOf, onVoter, type ClusterRoute } from "../cluster/route";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { revoke } from "./revoking";

export interface CertificateInputs {
    ca: KeyPair;
    commonName: string;
    lifetimeMs: number;
    /** The token of its cluster. */
    token: string;
    ownUrn: string;
    reissue?: string;
    declaredAs?: string;
}

/** State of format 1 lacks the optional fields. */
export interface CertificateState extends KeyPair, Partial<Omit<CertificateInputs, "ca">> {
    commonName: string;
    /** The certificate of its CA. */
    issuer: string;
    validity: Validity;
    /** The certificates that this one has renewed or replaced. They stay valid until this one is deleted. */
    earlier?: { serialNumber: string; expiresAt: number }[];
}

interface CertificateCopy extends Copy {
    state: CertificateState;
}

export const clientCertificate: Hooks<CertificateInputs, CertificateState> = {
    async diff(_id, olds, news, run) {
        const { commonName, validity } = olds;
        if (isDue(validity)) {
            const verb = Date.now() < validity.expiresAt ? "expires" : "expired";
            run.log(
                "warning",
                `The client certificate "${commonName}" ${verb} at ${new Date(validity.expiresAt).toISOString()}. ` +
                    "`pulumi up` renews it, and its clients then need the new one.",
            );
        }
        const replaces = replacing(olds, news);
        const isNoted =
            changed(olds, news, ["token", "ownUrn", "declaredAs"]).length === 0 && (await hasCopy(run, olds));
        return { changes: replaces.length > 0 || isOutdated(run, olds, news) || !isNoted, replaces };
    },

    async create(inputs, run) {
        const { route, revocations } = run.cluster(inputs);
        const last = (await withCopies(run, inputs, (copies) => copies.read<CertificateCopy>(titleFor(inputs))))?.state;
        // A refused destroy drops this resource from the state. Clients still use its certificate, so we take that back.
        const isReturning = last !== undefined && revocations === "made";
        const isKept = isReturning && replacing(last, inputs).length === 0;
        if (isReturning && !isKept && route) await revoke(route, revocationsFor(last), run);
        // Otherwise the last certificate may have no resource left to revoke it, so it goes into `earlier`.
        return { id: "certificate", state: await bringAbout(run, last, inputs, isKept) };
    },

    update: (_id, olds, news, run) => bringAbout(run, olds, news, true),

    async delete(_id, state, run) {
        const routes = run.routes().filter((route) => isOf(route, state));
        // State of format 1 has no `deletedWith`, so this delete is also called when the cluster is destroyed.
        if (routes.length === 0 && state.token === undefined) return;
        if (routes.length === 0) {
            throw new Error(
                `Cannot revoke the certificate "${state.commonName}" in a run that leaves out its Cluster. ` +
                    "Take it out of the program, and run `pulumi up` with no `--target`.",
            );
        }
        for (const route of routes) await revoke(route, revocationsFor(state), run);
        await withCopies(run, state, async (copies) => {
            // If a successor has written its own copy, that copy stays.
            if ((await copies.read<CertificateCopy>(titleFor(state)))?.state.cert === state.cert)
                await copies.delete(titleFor(state));
        });
    },
};

/** The changed inputs that call for a new credential, and not for a renewal. Removing `reissue` is no change. */
function replacing(olds: CertificateState, news: Previewed<CertificateInputs>): string[] {
    // A preview does not know the token while the cluster is updated.
    const isOpen = { commonName: false, token: !olds.token || !known(news.token), reissue: news.reissue === undefined };
    return changed(olds, news, ["commonName", "token", "reissue"]).filter((key) => !isOpen[key]);
}

function isOutdated(run: Run, olds: CertificateState, news: Previewed<CertificateInputs>): boolean {
    const isFromFuture = Date.parse(new X509Certificate(olds.cert).validFrom) > Date.now();
    const isRevoked = run.cluster(news).revoked.some(({ id }) => id === serialNumberOf(olds));
    const hasChanged = olds.issuer !== known(news.ca)?.cert || olds.lifetimeMs !== news.lifetimeMs;
    return hasChanged || isDue(olds.validity) || isFromFuture || isRevoked;
}

async function bringAbout(
    run: Run,
    olds: CertificateState | undefined,
    news: CertificateInputs,
    mayKeep: boolean,
): Promise<CertificateState> {
    const { ca, ...inputs } = news;
    const state = {
        ...(olds && mayKeep && !isOutdated(run, olds, news) ? olds : await issue(ca, news, olds)),
        ...inputs,
    };
    Object.assign(state, { reissue: news.reissue ?? olds?.reissue, declaredAs: news.declaredAs });
    const copy: CertificateCopy = {
        title: titleFor(news),
        declaredAs: news.declaredAs,
        revokes: revocationsFor(state),
        state,
    };
    await withCopies(run, news, async (copies) => {
        await copies.put(copy);
        if (olds?.ownUrn && olds.ownUrn !== news.ownUrn) await copies.delete(titleFor(olds));
    });
    return state;
}

async function issue(
    ca: KeyPair,
    { commonName, lifetimeMs }: CertificateInputs,
    olds?: CertificateState,
): Promise<CertificateState> {
    const { createClientCertificate } = await import("../../etcd/pki/certificates.js");
    const last = olds
        ? [...(olds.earlier ?? []), { serialNumber: serialNumberOf(olds), expiresAt: olds.validity.expiresAt }]
        : [];
    const earlier = last.filter(({ expiresAt }) => expiresAt > Date.now());
    return { ...(await createClientCertificate(ca, commonName, lifetimeMs)), commonName, issuer: ca.cert, earlier };
}

function revocationsFor(state: CertificateState): Revocation[] {
    const serialNumbers = [...(state.earlier ?? []).map(({ serialNumber }) => serialNumber), serialNumberOf(state)];
    return serialNumbers.map((id) => ({ kind: "certificate", name: state.commonName, id }));
}

const serialNumberOf = ({ cert }: KeyPair): string => new X509Certificate(cert).serialNumber.toLowerCase();
const titleFor = ({ ownUrn = "" }: { ownUrn?: string }): string => titleOf("certificate", ownUrn);

function isOf({ identity }: ClusterRoute, { token, issuer }: CertificateState): boolean {
    return token
        ? token === identity.token
        : Boolean(identity.pki?.authorities.some(({ clientCa }) => clientCa.cert === issuer));
}

/** The copy is lost in a restore, or when a client deletes every key. True if the cluster cannot be asked. */
async function hasCopy(run: Run, state: CertificateState): Promise<boolean> {
    const { route } = run.cluster({ token: state.token ?? "" });
    const copies = route && (await copiesOf(run, route));
    return copies?.some(({ title }) => title === titleFor(state)) ?? true;
}

/** Does nothing in a run that leaves out the Cluster. */
async function withCopies<Result>(
    run: Run,
    { token = "", commonName }: Pick<CertificateState, "token" | "commonName">,
    use: (copies: Copies) => Promise<Result>,
): Promise<Result | undefined> {
    const { route } = run.cluster({ token });
    if (!route) return undefined;
    return onVoter(run, route, parseTimeouts(route.timeouts).change, (_voter, copies) => use(copies)).catch(
        (error: unknown) => {
            throw new Error(
                `Could not note the certificate "${commonName}" in the cluster: ${messageOf(error)}. Then run \`pulumi up\`.`,
            );
        },
    );
}
