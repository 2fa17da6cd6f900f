import { join } from "node:path";

export const logOf = (folder: string): string => join(folder, "keeper.log");
export const kitOf = (folder: string): string => join(folder, "kit.json");
