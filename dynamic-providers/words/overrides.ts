// What a user sets in the environment to go past a refusal.
export const FORCE_DELETE = "PULUMI_ETCD_FORCE_DELETE";
export const SKIP_BACKUP = "PULUMI_ETCD_SKIP_BACKUP";

/** The setting that lets these nodes be deleted past any refusal. */
export function forceDelete(...names: string[]): string {
    return `${FORCE_DELETE}=${names.join(",")}`;
}
