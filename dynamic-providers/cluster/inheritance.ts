// What a new Cluster takes over from the one that it adopts, where its program is silent.
import type { Settings } from "../../etcd/config/settings";
import { parseVersion } from "../../etcd/releases/versions";
import type { AdoptOptions } from "../../spec/adoption";

const QUOTA = "quota-backend-bytes";

export interface Inheritance {
    version?: string;
    quota?: number;
}

export async function inheritanceOf(
    adopt: AdoptOptions,
    given: { version: unknown; settings: unknown },
): Promise<Inheritance> {
    // A program loads this file for the checks of its arguments, and must not pay for a client of etcd.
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

/** etcd does not tell how it compacts, so history is kept until the user says otherwise. */
export function withInherited(settings: Settings, { quota }: Inheritance): Settings {
    const choosesCompaction = Object.keys(settings).some((name) => name.startsWith("auto-compaction-"));
    return {
        ...(quota !== undefined && { [QUOTA]: quota }),
        ...(!choosesCompaction && { "auto-compaction-retention": "0" }),
        ...settings,
    };
}
