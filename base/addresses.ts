/** An IPv6 address as everything but a URL spells it. */
export const withoutBrackets = (address: string): string => address.replace(/^\[|\]$/g, "");

export function addressOf(url: string): string {
    const { hostname, port, protocol } = new URL(url);
    return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
