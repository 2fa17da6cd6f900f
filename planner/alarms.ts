import type { Alarm } from "./types";

export const isCorruption = ({ type }: Alarm): boolean => type === "CORRUPT";
