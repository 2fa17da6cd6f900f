export const ACCESS_KINDS = ["read", "write", "readwrite"] as const;

/** On one key, or on every key that begins with a prefix. */
export type Permission = { access: (typeof ACCESS_KINDS)[number] } & ({ prefix: string } | { key: string });
