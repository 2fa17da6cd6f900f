import { digestOf } from "../base/json";
import { restoreKey } from "./requests";

export interface S3Location {
    bucket: string;
    /** Empty, or ending in a slash. */
    prefix: string;
    region?: string;
    endpoint?: string;
    accessKeyId?: string;
    secretAccessKey?: string;
}

export const DEFAULT_KEEP = 14;

/** The `backup` argument, checked. It is a secret. */
export interface Backup {
    directory?: string;
    s3?: S3Location;
    keep: number;
    everyMinutes?: number;
}

export const isInS3 = (from: string): boolean => from.startsWith("s3://");

export const requestKeyOf = (from: string, id: string | undefined): string => restoreKey(digestOf({ from, id }));
