import { plain, text } from "../../spec/checks";

const MATCHER = String.raw`\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\\n]|\\.)*"\s*`;
const MATCHERS = new RegExp(`^${MATCHER}(,${MATCHER})*$`);
export const DEFAULT_SELECTOR = 'job=~"etcd(-.+)?"';
export const SELECTOR = plain(text(MATCHERS, 'label matchers with no braces, such as job="etcd"'));
