import type { OutsideSigner } from "./pki";

/** The signer could not be asked, has refused, or has returned something else than what was asked for. */
export class SignerFault extends Error {
    constructor(signer: OutsideSigner, reason: string) {
        super(
            `${"vault" in signer ? `Vault at ${signer.vault.address}` : `the command ${signer.command[0] ?? ""}`} ${reason}`,
        );
    }
}
