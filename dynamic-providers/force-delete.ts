const VARIABLE = "PULUMI_ETCD_FORCE_DELETE";

/** Whether the user has given this node up, by name. */
export function isGivenUp(name: string): boolean {
    return process.env[VARIABLE]?.split(/[\s,]+/).includes(name) ?? false;
}

export function giveUpWith(...names: string[]): string {
    return `${VARIABLE}=${names.join(",")}`;
}
