/** Strips the brackets that a URL puts around an IPv6 address. */
export const withoutBrackets = (address: string): string => address.replace(/^\[|\]$/g, "");

export function addressOf(url: string): string {
    return `${new URL(url).hostname}:${portOf(url)}`;
}

export function portOf(url: string): number {
    const { port, protocol } = new URL(url);
    return Number(port || (protocol === "https:" ? 443 : 80));
}

export const hostOf = (url: string): string => withoutBrackets(new URL(url).hostname);

/** The host and port of a `host:port`. */
export const socketAddressOf = (address: string): { host: string; port: number } => ({
    host: hostOf(`tcp://${address}`),
    port: portOf(`tcp://${address}`),
});

/** An address as the host part of a URL, which puts an IPv6 address in brackets. */
export const withBrackets = (address: string): string =>
    address.includes(":") ? `[${withoutBrackets(address)}]` : address;

/** The same, and spelt as the URL class spells it, so that two spellings of one address compare equal. */
export function asUrlHost(address: string): string {
    const url = `http://${withBrackets(address)}`;
    return URL.canParse(url) ? new URL(url).hostname : address;
}
