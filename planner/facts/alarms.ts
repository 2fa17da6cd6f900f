import type { Alarm, Observed } from "../observed";

export const isCorruption = ({ type }: Alarm): boolean => type === "CORRUPT";

export const isNoSpace = ({ type }: Alarm): boolean => type === "NOSPACE";

export function describeAlarms(alarms: Alarm[], { quorum, nodes }: Observed): string {
    const texts = alarms.map(({ type, memberId }) => {
        const member = quorum?.members.find(({ id }) => id === memberId);
        if (member) return `${type} on ${nodes.find(({ id }) => id === member.node)?.name ?? memberId}`;
        return memberId === "0" ? type : `${type} left by the former member ${memberId}`;
    });
    return texts.join(", ");
}
