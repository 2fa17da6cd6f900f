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
