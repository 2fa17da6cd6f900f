import { X509Certificate } from "node:crypto";
import { Diagnosis } from "../../base/diagnosis";
import { digestOf } from "../../base/json";
import { isDue, type Ca, type KeyPair, type KeyType, type Validity, serialNumberOf } from "../../etcd/pki/pki";
import { SignerFault } from "../../etcd/pki/signer-fault";
import { titleOf, type Copies, type Copy } from "../../reconciler/stored/copies";
import type { Revocation } from "../../spec/status";
import { changed, known, UNKNOWN, type Previewed } from "../../spec/unknown";
import { copiesOf, type ClusterRoute } from "../cluster/route";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { change } from "./change";
import { findRoute, requireRoute } from "./lent-route";
import { closeConnections, requireAllProxies, revoke } from "./revoking";

export interface CertificateInputs {
    /** The program passes it to `check`, which keeps it in the Run, so that no certificate stores the CA's key. */
    ca?: Ca;
    /** A digest of the CA's certificate, which `check` puts in place of `ca`. */
    signer?: string;
    commonName: string;
    lifetimeMs: number;
    keyType?: KeyType;
    /** The token of its cluster. */
    token: string;
    ownUrn: string;
    reissue?: string;
    declaredAs?: string;
}

/** State of format 1 lacks the optional fields. */
export interface CertificateState extends KeyPair, Partial<Omit<CertificateInputs, "ca">> {
    commonName: string;
    /** The certificate of its CA. Earlier releases stored it in place of `signer`. */
    issuer?: string;
    validity: Validity;
    /** The certificates that this one has renewed or replaced. They stay valid until this one is deleted. */
    earlier?: { serialNumber: string; expiresAt: number }[];
}

interface CertificateCopy extends Copy {
    state: CertificateState;
    /** The claimant of the stack that wrote this copy. */
    claimant?: string;
}

export const clientCertificate: Hooks<CertificateInputs, CertificateState> = {
    check(_olds, news, run) {
        const ca = known(news.ca);
        if (ca) run.cluster(news).clientCas.set(digestOfCa(ca.cert), ca);
        return { ...news, ca: undefined, signer: ca ? digestOfCa(ca.cert) : UNKNOWN };
    },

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
        const { route, revocationsResource } = run.cluster(inputs);
        const claimant = claimantOf(run, inputs);
        const copy = await withCopies(run, inputs, (copies) => lastCopy(copies, inputs, claimant));
        const last = copy?.state;
        // A refused destroy drops this resource from the state, and a reclaim begins with none. Clients still use its
        // certificate, so we take that back.
        const isReturning = last !== undefined && (revocationsResource === "made" || copy?.claimant !== claimant);
        const isKept = isReturning && replacing(last, inputs).length === 0;
        if (isReturning && !isKept && route) await revoke(route, revocationsFor(last), run);
        // Otherwise the last certificate may have no resource left to revoke it, so it goes into `earlier`.
        const state = await bringAbout(run, last, inputs, isKept).catch(async (error: unknown) => {
            // Pulumi deletes the old certificate only after this create, and a leaked key must not wait for the signer.
            const isLeaked = last !== undefined && replacing(last, inputs).includes("reissue");
            if (!(error instanceof SignerFault) || !isLeaked || !route) throw explained(error, inputs);
            await revoke(route, revocationsFor(last), run);
            await closeConnections(route, run);
            throw explained(error, inputs, " The old one is revoked.");
        });
        return { id: "certificate", state };
    },

    update: (_id, olds, news, run) =>
        bringAbout(run, olds, news, true).catch((error: unknown) => {
            throw explained(error, news);
        }),

    async delete(_id, state, run) {
        // State of format 1 has no `token`. Nor has it `deletedWith`, so a destroy calls this delete, and finds no route.
        const routes = state.token
            ? [requireRoute(run, state, `revoke the certificate "${state.commonName}"`)]
            : run.routes().filter((route) => hasSigned(route, state));
        for (const route of routes) {
            await requireAllProxies(route, state.commonName, run);
            await revoke(route, revocationsFor(state), run);
        }
        await withCopies(run, state, async (copies) => {
            // If a successor has written its own copy, that copy stays.
            if ((await copies.read<CertificateCopy>(titleFor(state)))?.state.cert === state.cert)
                await copies.delete(titleFor(state));
        });
    },
};

function explained(error: unknown, { commonName }: CertificateInputs, more = ""): unknown {
    if (!(error instanceof SignerFault)) return error;
    return new Diagnosis(
        "signer-down",
        `Could not issue a certificate for "${commonName}": ${error.message}.${more} Bring the signer back, and run \`pulumi up\`.`,
    );
}

/** A stack that has reclaimed the cluster may have another name, and so other URNs. */
async function lastCopy(
    copies: Copies,
    inputs: CertificateInputs,
    claimant?: string,
): Promise<CertificateCopy | undefined> {
    const own = await copies.read<CertificateCopy>(titleFor(inputs));
    if (own || claimant === undefined) return own;
    const withoutStackAndProject = (urn = ""): string => urn.split("::").slice(2).join("::");
    const isSame = ({ state, declaredAs }: CertificateCopy): boolean =>
        withoutStackAndProject(state.ownUrn) === withoutStackAndProject(inputs.ownUrn) ||
        (declaredAs !== undefined && declaredAs === inputs.declaredAs);
    const certificates = (await copies.all()).filter((copy) => "state" in copy) as CertificateCopy[];
    return certificates.find((copy) => copy.claimant !== claimant && isSame(copy));
}

const claimantOf = (run: Run, inputs: CertificateInputs): string | undefined =>
    findRoute(run, inputs)?.identity.claimant;

/** The changed inputs that call for a new credential, and not for a renewal. Removing `reissue` is no change. */
function replacing(olds: CertificateState, news: Previewed<CertificateInputs>): string[] {
    // A preview does not know the token while the cluster is updated.
    const isOpen = { commonName: false, token: !olds.token || !known(news.token), reissue: news.reissue === undefined };
    return changed(olds, news, ["commonName", "token", "reissue"]).filter((key) => !isOpen[key]);
}

const isOutdated = (run: Run, olds: CertificateState, news: Previewed<CertificateInputs>): boolean =>
    isDue(olds.validity) || isUnfit(run, olds, news);

function isUnfit(run: Run, olds: CertificateState, news: Previewed<CertificateInputs>): boolean {
    const isFromFuture = Date.parse(new X509Certificate(olds.cert).validFrom) > Date.now();
    const isRevoked = run.cluster(news).revoked.some(({ id }) => id === serialNumberOf(olds));
    // A refresh passes the stored inputs, and those of an earlier release still have `ca`.
    const signer = news.signer ?? digestOfCa(known(news.ca)?.cert);
    const hasChanged =
        (olds.signer ?? digestOfCa(olds.issuer)) !== signer ||
        changed(olds, news, ["lifetimeMs", "keyType"]).length > 0;
    return hasChanged || (Date.now() >= olds.validity.expiresAt && isDue(olds.validity)) || isFromFuture || isRevoked;
}

async function bringAbout(
    run: Run,
    olds: CertificateState | undefined,
    news: CertificateInputs,
    mayKeep: boolean,
): Promise<CertificateState> {
    const usable = olds && mayKeep && !isUnfit(run, olds, news) ? olds : undefined;
    const keepWhileSignerIsDown = (error: unknown): CertificateState => {
        if (!usable || !(error instanceof SignerFault)) throw error;
        run.log(
            "warning",
            `The certificate "${news.commonName}" was not renewed: ${error.message}. The next run tries again.`,
        );
        return usable;
    };
    const state = {
        ...(usable && !isDue(usable.validity) ? usable : await issue(run, news, olds).catch(keepWhileSignerIsDown)),
        ...news,
        reissue: news.reissue ?? olds?.reissue,
        declaredAs: news.declaredAs,
        keyType: news.keyType,
        issuer: undefined,
    };
    const copy: CertificateCopy = {
        title: titleFor(news),
        declaredAs: news.declaredAs,
        revokes: revocationsFor(state),
        claimant: claimantOf(run, news),
        state,
    };
    await withCopies(run, news, async (copies) => {
        await copies.put(copy);
        if (olds?.ownUrn && olds.ownUrn !== news.ownUrn) await copies.delete(titleFor(olds));
    });
    return state;
}

async function issue(
    run: Run,
    { token, signer = "", commonName, lifetimeMs, keyType }: CertificateInputs,
    olds?: CertificateState,
): Promise<CertificateState> {
    const ca = run.cluster({ token }).clientCas.get(signer);
    if (!ca) throw new Error(`Pulumi asked for the certificate "${commonName}" before it had checked its inputs.`);
    const { createClientCertificate } = await import("../../etcd/pki/certificates.js");
    const last = olds
        ? [...(olds.earlier ?? []), { serialNumber: serialNumberOf(olds), expiresAt: olds.validity.expiresAt }]
        : [];
    const earlier = last.filter(({ expiresAt }) => expiresAt > Date.now());
    return { ...(await createClientCertificate(ca, commonName, lifetimeMs, keyType)), commonName, earlier };
}

function revocationsFor(state: CertificateState): Revocation[] {
    const serialNumbers = [...(state.earlier ?? []).map(({ serialNumber }) => serialNumber), serialNumberOf(state)];
    return serialNumbers.map((id) => ({ kind: "certificate", name: state.commonName, id }));
}

const titleFor = ({ ownUrn = "" }: { ownUrn?: string }): string => titleOf("certificate", ownUrn);

const digestOfCa = (cert: string | undefined): string => digestOf({ cert });

function hasSigned({ identity }: ClusterRoute, { issuer }: CertificateState): boolean {
    return Boolean(identity.pki?.authorities.some(({ clientCa }) => clientCa.cert === issuer));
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
    { token, commonName }: Pick<CertificateState, "token" | "commonName">,
    use: (copies: Copies) => Promise<Result>,
): Promise<Result | undefined> {
    const route = findRoute(run, { token });
    return (
        route && change(run, route, `record the certificate "${commonName}" in etcd`, (_access, copies) => use(copies))
    );
}
