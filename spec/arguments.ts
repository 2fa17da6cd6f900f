// What follows from the schema: the types of the checked arguments, and the functions that check them.
import type * as v from "valibot";
import { faultWithKeys } from "../etcd/config/cipher-suites";
import { itemsOf } from "../etcd/config/setting-values";
import { parseSetting, parseSettings, settingType, type Settings, type SettingValue } from "../etcd/config/settings";
import { DEFAULT_LEAVES, FIRST_AUTHORITY, type LeafOptions } from "../etcd/pki/pki";
import { DEFAULT_VERSION } from "../etcd/releases/versions";
import { checkAdoptedTls, type AdoptOptions } from "./parts/adoption";
import { fields, marksOf, parse, type Marks } from "./checks";
import { checkLogin } from "./parts/login";
import { checkRoom } from "./parts/nodes";
import { ARGUMENTS } from "./schema";
import { known, UNKNOWN, type Previewed } from "./unknown";

const CLUSTER = fields(ARGUMENTS);

type Name = keyof typeof ARGUMENTS;
type Given<Names extends string> = Partial<Record<Names, unknown>>;
type Parsed = v.InferOutput<typeof CLUSTER>;
type NameIn<Place> = {
    [Each in Name]: v.InferMetadata<(typeof ARGUMENTS)[Each]> extends { storedIn: Place } ? Each : never;
}[Name];

/** The stack's state keeps these under `options`. They are one value, because a preview reads an absent output as unknown. */
export interface OpenArguments extends Pick<Parsed, Exclude<NameIn<"options">, "pruneAfter">> {
    /** The names of the CAs. A preview knows them before Pki has made the CAs. */
    authorities: string[];
    leaves: LeafOptions;
    /** The serial numbers in `certificates.revoke`. */
    revoke?: string[];
    pruneAfterMs?: number;
}

/** The stack's state keeps these under `data`, as a secret. */
export interface SecretArguments extends Pick<Parsed, NameIn<"data">> {
    /** The cluster's name, as it appears in the names of its snapshots. */
    slug: string;
    /** The project and the stack, likewise. Undefined in the state of format 1. */
    stack?: string;
    /** The program says `backup: false`. */
    isBackupDeclined?: boolean;
    /** A keeper takes the scheduled snapshots, and not the nodes' own job. */
    isBackupByKeeper?: boolean;
}

/** A cluster's arguments, checked and spelt one way. */
export interface Arguments extends OpenArguments, SecretArguments {
    version: string;
    settings: Settings;
    timeouts: Record<string, string>;
}

/** What the Release resource stores. */
export type OpenState = Pick<Arguments, "version" | "settings" | "timeouts"> & { options: OpenArguments };

export const NAMES = Object.keys(ARGUMENTS) as Name[];

/** Those of the arguments that the state keeps in this place. */
export function storedIn<Place extends Marks["storedIn"]>(place: Place, args: Given<Name>): Given<NameIn<Place>> {
    const names = NAMES.filter((name) => marksOf(ARGUMENTS[name]).storedIn === place);
    return Object.fromEntries(names.map((name) => [name, args[name]])) as Given<NameIn<Place>>;
}

/** Checks any of a cluster's arguments as far as they are known, alone and against each other, and spells them one way. */
export function parseArguments(given: Given<Name>): Parsed {
    const parsed = parse(CLUSTER, given, "", "Cluster");
    const { tls = true, settings, version } = parsed;
    checkRoom(parsed);
    if (parsed.adopt) checkAdoptedTls(given.adopt as AdoptOptions, tls);
    return { ...parsed, settings: settings && settingsFor(known(version), settings) };
}

function settingsFor(version: string | undefined, settings: Record<string, unknown>): Record<string, unknown> {
    if (known(settings)) return parseSettings(settings, version);
    for (const [name, value] of Object.entries((settings as unknown) === UNKNOWN ? {} : settings)) {
        if (known(value) === undefined) settingType(name, version);
        else parseSetting(name, value, version);
    }
    return settings;
}

/** Takes the inputs of the Release resource. Without a `version` among them, the cluster stays on `lastVersion`. */
export function parseOpenState(given: Given<keyof OpenState>, lastVersion?: string): Previewed<OpenState> {
    const { version, settings, timeouts } = parseArguments({
        version: given.version ?? lastVersion ?? DEFAULT_VERSION,
        settings: given.settings ?? {},
        timeouts: given.timeouts ?? {},
    });
    const options = given.options === UNKNOWN ? UNKNOWN : parseOptions(given.options ?? {});
    // This check needs only `login` and `keyType`, which are never Outputs, so it also runs in a preview.
    if (options !== UNKNOWN) checkSettingsWith(options, settings ?? {});
    return { version, settings, timeouts, options } as Previewed<OpenState>;
}

/** Above this, a login could outlast the deadline of a call. */
const MOST_BCRYPT_COST = 12;

function checkSettingsWith({ leaves, login }: OpenArguments, settings: Record<string, unknown>): void {
    const fault = faultWithKeys(
        itemsOf(known(settings["cipher-suites"] as SettingValue | undefined)),
        leaves.keyType ? "RSA" : "ECDSA",
    );
    if (fault) throw new Error(`In \`settings\`, "cipher-suites" does not fit \`certificates.keyType\`. ${fault}`);
    if (login === "password" && Number(settings["bcrypt-cost"]) > MOST_BCRYPT_COST)
        throw new Error(
            `In \`settings\`, "bcrypt-cost" would make the package's logins time out. With \`login: "password"\`, pass at most ${MOST_BCRYPT_COST}.`,
        );
}

type CertificateOption = "lifetime" | "serverNames" | "keyType" | "revoke";

function parseOptions(given: Given<Name | CertificateOption> & { authorities?: string[] }): OpenArguments {
    const { authorities = [FIRST_AUTHORITY], lifetime, serverNames, keyType, revoke } = given;
    const named = { ...storedIn("options", given), certificates: { lifetime, serverNames, keyType, revoke } };
    const { certificates, pruneAfter, ...rest } = parse(CLUSTER, named);
    checkLogin({ login: rest.login, auth: rest.auth });
    const leaves = {
        lifetimeMs: certificates?.lifetime ?? DEFAULT_LEAVES.lifetimeMs,
        serverNames: certificates?.serverNames ?? [],
        keyType: certificates?.keyType === "ecdsa-p256" ? undefined : certificates?.keyType,
    };
    return { authorities, leaves, revoke: certificates?.revoke, ...rest, pruneAfterMs: pruneAfter };
}

export const DEFAULT_OPTIONS: OpenArguments = parseOptions({});
