// `backup`, `restore`, `recover` and `adopt`. They hold keys, so they travel apart from Release, in one input.
import type { Backup } from "../backups/store";
import type { OwnCa } from "../etcd/pki/own-ca";
import type { Adoption } from "../reconciler/cluster";

export interface AdoptOptions extends Adoption {
    ca?: OwnCa;
    peerCa?: OwnCa;
    retire: boolean;
}

export interface DataOptions {
    /** The cluster's name, as it goes into those of its snapshots. */
    slug: string;
    /** The project and the stack, likewise. Undefined in the state of format 1. */
    stack?: string;
    backup?: Backup;
    /** The program says `backup: false`. */
    isBackupDeclined?: boolean;
    /** `key` is of the request as it is written, and `from` is resolved. */
    restore?: { key: string; from: string; id?: string; fromAnotherCluster?: boolean };
    recover?: string;
    adopt?: AdoptOptions;
}
