import type { Keeping } from "../desired";

/** Whether any of a keeper's duties can make it add a member. */
export const joinsMembers = ({ duties, moveAfterMs }: Pick<Keeping, "duties" | "moveAfterMs">): boolean =>
    duties.includes("rejoin") || duties.includes("rebuild") || moveAfterMs !== undefined;
