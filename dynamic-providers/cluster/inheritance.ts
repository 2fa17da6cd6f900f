// The version and the quota that a new Cluster inherits from the one that it adopts, unless its program sets them.
import { Diagnosis } from "../../base/diagnosis";
import type { Pool } from "../../drivers/pool";
import type { Settings } from "../../etcd/config/settings";
import { parseVersion } from "../../etcd/releases/versions";
import type { AdoptOptions } from "../../spec/parts/adoption";

const QUOTA = "quota-backend-bytes";
const ETCD_DEFAULT_QUOTA = 2 ** 31;

export interface Inheritance {
    version?: string;
    quota?: number;
}

export async function inheritanceOf(
    adopt: AdoptOptions,
    given: { version: unknown; settings: unknown },
    pool: Pool,
): Promise<Inheritance> {
    // Every run loads this file, and only an adoption needs etcd's client here.
    const { inheritedFrom } = await import("../../reconciler/adoption/inherited.js");
    const { visitorOf } = await import("../identity/adoption.js");
    const { version, quota, evidence } = await inheritedFrom(adopt, await visitorOf(adopt), pool);
    if (quota === undefined && !(given.settings instanceof Object && QUOTA in given.settings)) {
        throw new Diagnosis(
            "adopt-unknown-quota",
            `The cluster to adopt does not report its quota, which new members must match (${evidence.join("; ")}). ` +
                `Set "${QUOTA}" in \`settings\` to the old members' \`--${QUOTA}\`, or to ${ETCD_DEFAULT_QUOTA} if they have none.`,
        );
    }
    if (given.version !== undefined) return { quota };
    try {
        return { version: parseVersion(version), quota };
    } catch {
        throw new Diagnosis(
            "adopt-unknown-version",
            `The cluster to adopt runs etcd ${version ?? "of an unknown version"}, and the package cannot run that release on new members. ` +
                "Set `version` to the newest release of the same minor version, or upgrade pulumi-etcd-cluster if it does not know that minor.",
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
