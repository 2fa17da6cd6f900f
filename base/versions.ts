/** 6 for "3.6.17". */
export const minorOf = (version: string): number => parseInt(version.slice(version.indexOf(".") + 1));
export const patchOf = (version: string): number => Number(version.split(".")[2]);

/** etcd's `max-learners`, from 3.6 on. Each member enforces its own limit, even at start, so this can never change. */
export const MAX_LEARNERS = 9;
