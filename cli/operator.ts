// Who has asked for a maintenance or a pause, and until when.
import { hostname } from "node:os";

export const operatorName = (): string =>
    `${process.env.SUDO_USER ?? process.env.USER ?? `uid ${String(process.getuid?.())}`} on ${hostname()}`;

/** That long from now, in ISO 8601 and in whole seconds. */
export const endOf = (milliseconds: number): string =>
    new Date(Math.ceil((Date.now() + milliseconds) / 1000) * 1000).toISOString().replace(".000", "");
