import type { Settings } from "../etcd/config/settings";
import type { DataOptions } from "./data-options";
import type { Options } from "./options";

/** The stack's state keeps these under `options`. */
export type OpenArguments = Options;
/** The stack's state keeps these under `data`, as a secret. */
export type SecretArguments = DataOptions;

/** A cluster's arguments, checked and spelt one way. */
export interface Arguments extends OpenArguments, SecretArguments {
    version: string;
    settings: Settings;
    timeouts: Record<string, string>;
}
