import { isDue, type KeyPair, type Validity } from "../etcd/pki";
import type { Hooks } from "./hooks";
import { changed, known } from "./unknown";

export interface CertificateInputs {
    ca: KeyPair;
    commonName: string;
    lifetimeMs: number;
}

export interface CertificateState extends KeyPair, Omit<CertificateInputs, "ca"> {
    /** The certificate of its CA. */
    issuer: string;
    validity: Validity;
}

export const clientCertificate: Hooks<CertificateInputs, CertificateState> = {
    diff(_id, olds, news, host) {
        const { commonName, validity, issuer } = olds;
        if (isDue(validity)) {
            const verb = Date.now() < validity.expiresAt ? "expires" : "expired";
            host.log(
                "warning",
                `The client certificate "${commonName}" ${verb} at ${new Date(validity.expiresAt).toISOString()}. ` +
                    "`pulumi up` renews it, and its clients then need the new one.",
            );
        }
        const isOutdated =
            issuer !== known(news.ca)?.cert || changed(olds, news, ["commonName", "lifetimeMs"]).length > 0;
        return { changes: isOutdated || isDue(validity) };
    },

    create: async (inputs) => ({ id: "certificate", state: await issue(inputs) }),
    update: (_id, _olds, news) => issue(news),
};

async function issue({ ca, commonName, lifetimeMs }: CertificateInputs): Promise<CertificateState> {
    const { createClientCertificate } = await import("../etcd/certificates.js");
    return { ...(await createClientCertificate(ca, commonName, lifetimeMs)), commonName, lifetimeMs, issuer: ca.cert };
}
