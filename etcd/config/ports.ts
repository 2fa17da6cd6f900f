export type Ports = Record<"client" | "peer" | "metrics", number>;

export const DEFAULT_PORTS: Ports = { client: 2379, peer: 2380, metrics: 2381 };
