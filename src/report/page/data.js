// The report as src/report/document.rs writes it, and the words for its values.

/**
 * @typedef {"storage" | "webhook" | "response" | "other"} Cause
 * @typedef {Record<Cause, number>} ByCause
 * @typedef {{first: string, last: string}} Period
 * @typedef {{count: number} & Partial<Period>} Seen
 * @typedef {{name: string}} Named
 * @typedef {Seen & {seconds: number, longest_seconds: number}} Timed
 * @typedef {Timed & {count_by_cause: ByCause, seconds_by_cause: ByCause}} Slow
 * @typedef {Seen & {errors: Seen, throttled: Seen, slow: Seen}} Served
 * @typedef {Served & Record<"clients" | "resources" | "namespaces" | "users", (Named & Served)[]> & {
 *   log: string,
 *   refused: (Seen & {code: number, caller: string, verb: string, resource: string})[],
 *   deprecated: (Seen & {caller: string, api_version: string, resource: string, removed_release: string | null})[],
 * }} Traffic
 * @typedef {Named & Seen & {reasons: Record<string, number>, last_error: string}} Failures
 * @typedef {{
 *   name: string, version: string | null, has_own_log: boolean, lines: Record<string, Seen>, restarts: number,
 *   slow_requests: Slow, slow_clients: (Named & Slow)[], slow_resources: (Named & Slow)[],
 *   stalls: Record<string, Timed>, problems: Record<string, Seen>,
 *   webhooks: {failed_closed: Failures[], failed_open: Failures[], slow_calls: (Named & Timed)[]},
 *   crds: {count: number | null, is_complete: boolean, groups: (Named & {count: number | null, registrations: Seen})[]},
 *   exits: {reason: string, is_failed_start: boolean, count: number, last: string, line: string | null}[],
 *   last_starts: {time: string, version: string, seconds_to_serve: number | null}[],
 *   traffic: Traffic | null,
 * }} Apiserver
 * @typedef {{
 *   name: string, depth: number, offset_seconds: number, seconds: number, cause: Cause | null, error: string | null,
 *   fields: Record<string, string>,
 * }} Step
 * @typedef {{
 *   server: number, source: string, trace_id: string, start: string, seconds: number, name: string, client: string,
 *   path: string, code: number | null, cause: Cause | null, seconds_by_cause: ByCause | null, stall: number | null,
 *   fields: Record<string, string>, steps: Step[], steps_left_out: number, is_cut: boolean,
 * }} Work
 * @typedef {{
 *   server: number, start: string, seconds: number, cause: Cause, requests: number, leader_elections: number,
 *   clients: string[],
 * }} Stall
 * @typedef {{level: string, kind: string, apiservers: string[], title: string, evidence: string[], check: string, period: Period | null}} Finding
 * @typedef {Period & {server: number, lane: string, of?: string, count: number, name: string, is_mixed: boolean}} Cell
 * @typedef {{cell_seconds: number, cells: Cell[]}} Layer
 * @typedef {{from: number, to: number}} Span Milliseconds since 1970.
 */

/**
 * @type {{
 *   report: {
 *     version: string, timezone: string, since: string | null, until: string | null, period: Period | null,
 *     narrowed_to: {text: string, no_match: string | null} | null,
 *     findings: Finding[], cannot_show: {apiservers: string[], text: string}[], apiservers: Apiserver[],
 *     left_out: {traced_requests: number}, stalls: Stall[], requests: Work[], other_traces: Work[],
 *   },
 *   timeline: {density: Layer, marks: Layer},
 *   live_at: string | null,
 * }}
 */
const { report, timeline, live_at: liveAt } = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Cause[]} */
const CAUSES = ["storage", "webhook", "response", "other"];
const DAY = 86_400_000;
const hasSeveralServers = report.apiservers.length > 1;

/** @param {Period} period @returns {Span} */
const spanOf = (period) => ({ from: Date.parse(period.first), to: Date.parse(period.last) });

/** @template {{start: string, seconds: number}} T @param {T} event @returns {T & Span} */
function placed(event) {
  const from = Date.parse(event.start);
  return { ...event, from, to: from + event.seconds * 1000 };
}

/** @param {Work} work @param {string} kind A cause, `untraced` or `background`. */
function prepared(work, kind) {
  const ofSteps = work.steps.flatMap((step) => [step.name, step.error, ...Object.values(step.fields)]);
  const texts = [
    work.name,
    work.client,
    work.path,
    work.trace_id,
    work.code,
    ...Object.values(work.fields),
    ...ofSteps,
  ];
  return { ...placed(work), kind, key: `${work.trace_id}@${work.start}`, text: texts.join("\n").toLowerCase() };
}

/** @typedef {ReturnType<typeof prepared>} Item */
const items = [
  ...report.requests.map((work) => prepared(work, work.cause ?? "untraced")),
  ...report.other_traces.map((work) => prepared(work, "background")),
].sort((one, other) => one.from - other.from);
const stalls = report.stalls.map(placed);
const [density, marks] = [timeline.density, timeline.marks].map((layer) =>
  layer.cells.map((cell) => ({ ...cell, ...spanOf(cell) })),
);

const zoneFormat = new Intl.DateTimeFormat("sv-SE", {
  timeZone: report.timezone,
  dateStyle: "short",
  timeStyle: "medium",
});

/** `2027-01-02 03:04:05` in the report's zone. @param {number | string} time */
const dateAndTime = (time) => zoneFormat.format(new Date(time));
const isOneDay =
  !report.period || dateAndTime(report.period.first).startsWith(dateAndTime(report.period.last).slice(0, 10));

/** @param {number | string | undefined} time */
const clock = (time) => (time === undefined ? "" : dateAndTime(time).slice(isOneDay ? 11 : 5));

/** @param {number} time */
const fineClock = (time) => `${clock(time)}.${String(Math.floor(time) % 1000).padStart(3, "0")}`;

/** @param {number} count */
const number = (count) => count.toLocaleString("en-US");

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} label */
const words = (label) => label.replaceAll("_", " ");

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.floor(seconds * 1000 + 1e-6)} ms`;
  if (seconds < 200) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
