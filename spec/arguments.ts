import type { Settings } from "../etcd/config/settings";
import type { AdoptOptions } from "./adoption";
import type { Backup } from "./backup";
import { checkOptions, type Options } from "./options";

/** The stack's state keeps these under `options`. */
export type OpenArguments = Options;
/** The stack's state keeps these under `data`, as a secret. */
export interface SecretArguments {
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

export const DEFAULT_OPTIONS: OpenArguments = checkOptions({});

/** A cluster's arguments, checked and spelt one way. */
export interface Arguments extends OpenArguments, SecretArguments {
    version: string;
    settings: Settings;
    timeouts: Record<string, string>;
}
