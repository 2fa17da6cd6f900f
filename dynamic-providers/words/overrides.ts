// What a user sets in the environment to go past a refusal.
export const FORCE_DELETE = "PULUMI_ETCD_FORCE_DELETE";
export const SKIP_BACKUP = "PULUMI_ETCD_SKIP_BACKUP";

/** Whether the user has given this node up, by name. */
export function isGivenUp(name: string): boolean {
    return process.env[FORCE_DELETE]?.split(/[\s,]+/).includes(name) ?? false;
}

export function giveUpWith(...names: string[]): string {
    return `${FORCE_DELETE}=${names.join(",")}`;
}
