// This is separate from kinds.ts. Otherwise a bundler would put every hook and its drivers into the user's program.

/** What comes before the kind in a resource's type. The SDK runs dynamic providers only for the package `pulumi-nodejs`. */
export const TYPE_PREFIXES = { dynamic: "pulumi-nodejs:dynamic/etcd-cluster:", plugin: "etcd-cluster:internal:" };

/** Undefined for a resource that has none of our hooks. */
export function kindOf(type: string): string | undefined {
    const prefix = Object.values(TYPE_PREFIXES).find((each) => type.startsWith(each));
    return prefix && type.slice(prefix.length);
}
