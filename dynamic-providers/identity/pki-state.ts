import type { Authority, KeyType } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Rotations } from "../../spec/parts/login";
import type { Identity } from "../../spec/spec";
import type { WantedAuthority } from "./authorities";

export interface PkiInputs {
    tls: boolean;
    authorities: WantedAuthority[];
    /** Of the CAs that the package makes from now on. */
    keyType?: KeyType;
    login?: string;
    rotations?: Rotations;
    /** Its CAs are read only when the Pki is created. */
    adopt?: AdoptOptions;
    /** The identity in the kit, and the label of this stack. */
    reclaim?: { identity: Identity; stack: string };
}

export interface PkiState {
    tls: boolean;
    identity: Identity;
    /**
     * The names of the CAs that were dropped from the list. Membership keeps such a CA's key until a run has finished
     * without it, so until then a rotation can be undone.
     */
    retired: { name: string }[];
}

export const allOf = ({ identity }: Pick<PkiState, "identity">): Authority[] => identity.pki?.authorities ?? [];
