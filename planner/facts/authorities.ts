// The planner compares CAs by name. If a node's CA differs from the spec's CA of that name, its fingerprint is appended.

export const withFingerprint = (name: string, fingerprint: string): string => `${name}#${fingerprint}`;

export const hasFingerprint = (authority = ""): boolean => authority.includes("#");

export const nameOf = (authority = ""): string => authority.replace(/#.*/, "");
