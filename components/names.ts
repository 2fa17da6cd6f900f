/** Leaves room, in a DNS label, for the slot, the random suffix and what Kubernetes adds to a StatefulSet's name. */
const MAX_LENGTH = 40;

/** A name that etcd, DNS, systemd and every file system take, from any name at all. */
export function slugOf(name: string): string {
    const slug = name
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .replace(/^-/, "");
    return (/^[a-z]/.test(slug) ? slug : `etcd-${slug}`).slice(0, MAX_LENGTH).replace(/-$/, "");
}
