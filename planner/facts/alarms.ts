import type { Alarm } from "../types";

export const isCorruption = ({ type }: Alarm): boolean => type === "CORRUPT";

export const isNoSpace = ({ type }: Alarm): boolean => type === "NOSPACE";
