// What is left to do for the proxies of one Proxy. They hold no data, so the only rule is that one is down at a time.

export interface ObservedProxy {
    id: string;
    name: string;
    wanted: boolean;
    /** Why nothing is known of it, or why it may not be touched. */
    obstacle?: string;
    running: boolean;
    /** Why it is not ready. */
    fault?: string;
    /** What a restart would change. */
    changes: string[];
    /** Its next start would look for members that have left. */
    hasOldEndpoints: boolean;
    /** The stable endpoint has yet to send it clients. */
    isOutOfService: boolean;
}

export interface ProxyStep {
    kind: "amend" | "start" | "restart" | "blocked" | "list" | "retire";
    proxy: ObservedProxy;
}

/** In order. Each step ends with its gate, so a proxy that is ready is stopped only while all others are. */
export function planProxies(proxies: ObservedProxy[]): ProxyStep[] {
    const wanted = proxies.filter((proxy) => proxy.wanted && !proxy.obstacle);
    const ready = wanted.filter(({ running, fault }) => running && !fault);
    const current = ready.filter(({ changes }) => changes.length === 0);
    const order: [ProxyStep["kind"], ObservedProxy[]][] = [
        ["amend", current.filter(({ hasOldEndpoints }) => hasOldEndpoints)],
        ["start", wanted.filter(({ running }) => !running)],
        ["restart", wanted.filter(({ running, fault }) => running && fault)],
        ["list", current.filter(({ isOutOfService }) => isOutOfService)],
        ["blocked", proxies.filter((proxy) => proxy.wanted && proxy.obstacle)],
        ["restart", ready.filter(({ changes }) => changes.length > 0)],
        ["retire", proxies.filter((proxy) => !proxy.wanted && proxy.running && !proxy.obstacle)],
    ];
    return order.flatMap(([kind, chosen]) => chosen.map((proxy) => ({ kind, proxy })));
}

export function describeProxyStep({ kind, proxy: { name, fault, changes, obstacle = "" } }: ProxyStep): string {
    switch (kind) {
        case "amend":
            return `give the proxy ${name} the present members for its next start`;
        case "start":
            return `start the proxy ${name}`;
        case "restart":
            return `restart the proxy ${name}, ${fault ? `since ${fault}` : `with ${changes.join(" and ")}`}`;
        case "list":
            return `wait for the endpoint to send clients to the proxy ${name}`;
        case "retire":
            return `stop the proxy ${name}`;
        case "blocked":
            return `go no further than the proxy ${name}: ${obstacle}`;
    }
}
