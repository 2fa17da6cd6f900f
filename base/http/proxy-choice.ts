// Reads the proxy variables as Go does, and so as Pulumi does. proxy-agent's own reader takes `host:3128` for a proxy
// that speaks TLS, knows no address ranges, and does not let a domain cover its subdomains.
import { BlockList, isIP } from "node:net";
import { withoutCredentials } from "../shown";
import { hostOf, portOf, withoutBrackets } from "../addresses";

const LOOPBACK = ["127.0.0.0/8", "::1"];

/** The URL of the proxy for that URL. Undefined if it is dialled directly. */
export function proxyFor(target: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
    const read = (name: string): string => (env[name] || env[name.toLowerCase()] || "").trim();
    const isSecure = target.protocol === "https:";
    const variable = isSecure ? "HTTPS_PROXY" : "HTTP_PROXY";
    const [host, port] = [hostOf(target.href), String(portOf(target.href))];
    const exempt = [...LOOPBACK, ...read("NO_PROXY").toLowerCase().split(",")];
    const proxy = read(variable);
    if (!proxy || host === "localhost" || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;

    const url = proxy.includes("://") ? proxy : `http://${proxy}`;
    // The value is not quoted, since it may hold a password.
    if (!/^(https?|socks5h?):\/\/[^/?#]+\/?$/i.test(url) || !URL.canParse(url))
        throw new Error(`${variable} is not a proxy's address, such as "http://proxy.example.com:3128"`);
    return url;
}

/** For an error: the server that was dialled, and the proxy on the way to it. */
export function routeTo(target: URL): string {
    const proxy = proxyFor(target);
    return target.origin + (proxy ? ` through the proxy ${withoutCredentials(proxy)}` : "");
}

/** Whether an entry of NO_PROXY covers that host and port. */
function covers(entry: string, host: string, port: string): boolean {
    if (entry === "*") return true;
    const [, written = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
    if (onlyPort !== port) return false;
    const name = withoutBrackets(written).replace(/^\*\./, ".");
    if (isIP(host)) return isInRange(host, name);
    return name !== "" && (name.startsWith(".") ? host.endsWith(name) : `.${host}`.endsWith(`.${name}`));
}

/** `range` is an address, or a CIDR block. Anything else holds no address. */
function isInRange(address: string, range: string): boolean {
    const [family, width] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
    const [, network = "", bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
    if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
    const list = new BlockList();
    list.addSubnet(network, Number(bits), family);
    return list.check(address, family);
}
