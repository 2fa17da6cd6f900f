import { createHash } from "node:crypto";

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

/** For a Pulumi resource whose own name goes into an object's. Two names never share one. */
export function uniqueSlugOf(name: string): string {
    const slug = slugOf(name);
    return slug === name ? slug : `${slug}-${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}
