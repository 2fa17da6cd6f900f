// The version and the quota that a new Cluster inherits from the one that it adopts, unless its program sets them.
import type { Settings } from "../../etcd/config/settings";
import { parseVersion } from "../../etcd/releases/versions";
import type { AdoptOptions } from "../../spec/parts/adoption";

const QUOTA = "quota-backend-bytes";

export interface Inheritance {
    version?: string;
    quota?: number;
}

export async function inheritanceOf(
    adopt: AdoptOptions,
    given: { version: unknown; settings: unknown },
): Promise<Inheritance> {
    // Every run loads this file, and only an adoption needs etcd's client here.
    const { traitsOf } = await import("../../reconciler/observe/adoption.js");
    const { visitorOf } = await import("./adopted-ca.js");
    const { version, quota } = await traitsOf(adopt, await visitorOf(adopt));
    if (quota === undefined && !(given.settings instanceof Object && QUOTA in given.settings))
        throw new Error(`The cluster to adopt does not tell its quota. Copy it to "${QUOTA}" in \`settings\`.`);
    if (given.version !== undefined) return { quota };
    try {
        return { version: parseVersion(version), quota };
    } catch {
        throw new Error(
            `The cluster to adopt runs etcd ${version ?? ""}, which this package cannot. Set \`version\` to the newest release of that minor.`,
        );
    }
}

/** etcd does not report how it compacts, so compaction stays off until the user sets it. */
export function withInherited(settings: Settings, { quota }: Inheritance): Settings {
    const choosesCompaction = Object.keys(settings).some((name) => name.startsWith("auto-compaction-"));
    return {
        ...(quota !== undefined && { [QUOTA]: quota }),
        ...(!choosesCompaction && { "auto-compaction-retention": "0" }),
        ...settings,
    };
}
