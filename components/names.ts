import { hash } from "node:crypto";

/** Leaves room, in a DNS label, for the slot, the random suffix and what Kubernetes adds to a StatefulSet's name. */
const MAX_LENGTH = 40;

/** Turns any name into one that etcd, DNS, systemd and every file system accept. */
export function slugOf(name: string): string {
    const slug = name
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .replace(/^-/, "");
    return (/^[a-z]/.test(slug) ? slug : `etcd-${slug}`).slice(0, MAX_LENGTH).replace(/-$/, "");
}

/** A slug that no other name has. It is for a Pulumi resource whose name becomes part of a cloud object's name. */
export function uniqueSlugOf(name: string): string {
    const slug = slugOf(name);
    return slug === name ? slug : `${slug}-${hash("sha256", name).slice(0, 6)}`;
}

export const keeperSlugOf = (name: string): string => `${uniqueSlugOf(name)}-keeper`;
