/** An IPv6 address as everything but a URL spells it. */
export const withoutBrackets = (address: string): string => address.replace(/^\[|\]$/g, "");
