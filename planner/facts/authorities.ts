// The planner compares CAs by name. A CA on a node that is not the stack's CA of that name has its fingerprint appended.

export const withFingerprint = (name: string, fingerprint: string): string => `${name}#${fingerprint}`;

export const isUnknownToStack = (authority = ""): boolean => authority.includes("#");

export const nameOf = (authority = ""): string => authority.replace(/#.*/, "");
