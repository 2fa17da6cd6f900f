// Refusals that each S3 server words in its own way. The scheduled job passes these patterns to `grep -E`.

/** A delete of an object that is still under retention, as AWS, Cloudflare R2, MinIO and Google word it. */
export const LOCKED = /object lock|ObjectLocked|WORM protected|RetentionPolicyNotMet/i;

/** A request with the bucket in its path, as Alibaba's and Tencent's servers refuse it. */
export const PATH_STYLE_REFUSED = /SecondLevelDomainForbidden|PathStyleDomainForbidden/;
