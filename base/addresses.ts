/** Strips the brackets that a URL puts around an IPv6 address. */
export const withoutBrackets = (address: string): string => address.replace(/^\[|\]$/g, "");

export function addressOf(url: string): string {
    const { hostname, port, protocol } = new URL(url);
    return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
