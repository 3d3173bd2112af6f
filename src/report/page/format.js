// The words for times, numbers and kinds.

const DAY = 86_400_000;

/** @type {Intl.DateTimeFormat} */
let zoneFormat;
let isOneDay = true;

/** @param {string} timeZone @param {Span | null} logged Times get a date if this has several. */
function setZone(timeZone, logged) {
  zoneFormat = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  isOneDay = !logged || dateAndTime(logged.from).startsWith(dateAndTime(logged.to).slice(0, 10));
}

/** `2027-01-02 03:04:05` in the report's zone. @param {number | string} time */
const dateAndTime = (time) => zoneFormat.format(new Date(time));

/** @param {number | string} time */
const clock = (time) => dateAndTime(time).slice(isOneDay ? 11 : 5);

/** @param {number} time */
const fineClock = (time) => `${clock(time)}.${String(Math.floor(time) % 1000).padStart(3, "0")}`;

/** @param {number} count */
const number = (count) => count.toLocaleString("en-US");

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} label */
const words = (label) => label.replaceAll("_", " ");

/** Joins those that apply. @param {(string | false | null | undefined)[]} parts */
const sentences = (...parts) => parts.filter(Boolean).join(" ");

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.floor(seconds * 1000 + 1e-6)} ms`;
  if (seconds < 200) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {string} kind */
const workKindName = (kind) => ({ untraced: "no trace", background: "not a request" })[kind] ?? kind;

/** What an event is called, its colour, and its row on the timeline. @type {Record<string, string[]>} */
const EVENT_KINDS = {
  failed_closed: ["webhook failed closed", "critical", "Webhooks"],
  failed_open: ["webhook failed open", "warning", "Webhooks"],
  denial: ["webhook denial", "notice", "Webhooks"],
  conversion: ["failed conversion", "webhook", "Webhooks"],
  exit: ["exit", "critical", "Problems"],
  lease_lost: ["lost lease", "critical", "Problems"],
  problem: ["problem", "critical", "Problems"],
  member: ["datastore event", "critical", ""],
  member_call: ["slow datastore call", "storage", ""],
  start: ["start", "notice", ""],
  crd: ["CRD version registered", "response", "CRD installs"],
  401: ["401 unauthorized", "notice", "Refused"],
  403: ["403 forbidden", "notice", "Refused"],
  409: ["409 conflict", "notice", "Refused"],
  429: ["429 throttled", "warning", "Refused"],
  deprecated: ["deprecated API", "notice", ""],
  error: ["error line", "warning", "Errors"],
  deadline: ["passed deadline", "warning", "Errors"],
  harmless: ["harmless noise", "other", ""],
};

/** Any other kind is the topic of an error line. @param {string} kind */
function eventKind(kind) {
  const [noun, color, row] = Object.hasOwn(EVENT_KINDS, kind)
    ? EVENT_KINDS[kind]
    : [`${words(kind)} error`, "warning", "Errors"];
  return { noun, color, row };
}
