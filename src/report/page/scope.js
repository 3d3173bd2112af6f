// Which time and which of the held rows the scope covers.
//
// A server makes the report of exactly the scope. A file, or a page whose server is slow or gone,
// holds a wider one: there the script picks the rows, and totals stay as they are.

const NARROWEST = 50;
/** The seconds that a live page opens on, as in query.rs. */
const RECENT_PAST = "900";
/** A gesture counts as over after this many milliseconds. */
const GESTURE_PAUSE = 250;

/** The time on the axis. @type {Span} */
let span = { from: 0, to: 1 };
let gestureTimer = 0;

/** @param {Span} own @param {number} share @returns {Span} */
function padded({ from, to }, share) {
  const margin = Math.max((to - from) * share, 250);
  return { from: from - margin, to: to + margin };
}

/** @param {Span} own @returns {Changes} */
const around = (own) => ({ ...during(padded(own, 0.25)), stall: "" });

/** @param {OfServer} row */
const isOfServer = (row) => !view.server || row.server === NO_SERVER || serverName(row) === view.server;

/** All that the report holds of the chosen apiserver. */
function heldSpan() {
  const periods = data.report.apiservers.flatMap(({ period }, server) => (period ? { ...spanOf(period), server } : []));
  const whole = data.report.period ? [{ ...spanOf(data.report.period), server: NO_SERVER }] : [];
  const rows = [...whole, ...periods, ...held.items, ...held.events].filter(isOfServer);
  return union(rows.filter(({ server }) => !view.server || server !== NO_SERVER));
}

/** @param {string} server A name, or empty for all. */
function loggedSpan(server) {
  const logs = data.logs.length > 0 ? data.logs : data.report.datastores;
  return union(logs.flatMap(({ name, period }) => (period && (!server || name === server) ? spanOf(period) : [])));
}

/** How far the reader can move. */
function bounds() {
  const incident = chosenIncident();
  if (incident) return padded(incident, 0.25);
  const known = [heldSpan(), isServed ? loggedSpan(view.server) : null].filter((own) => own !== null);
  return padded(union(known) ?? loggedSpan("") ?? { from: 0, to: 0 }, 0.01);
}

const chosenLast = () => view.last || (isLive ? RECENT_PAST : "all");

/** @returns {Span} */
function chosenSpan() {
  if (view.from) return { from: Number(view.from), to: Number(view.to) };
  if (chosenIncident()) return bounds();
  const all = (isServed ? loggedSpan("") : heldSpan()) ?? bounds();
  if (chosenLast() === "all") return isServed && !holdsScope() ? bounds() : padded(heldSpan() ?? all, 0.01);
  const end = Math.min(all.to, data.live_at ? Date.parse(data.live_at) : Infinity);
  const from = Math.max(end - Number(chosenLast()) * 1000, bounds().from);
  return padded({ from: Math.min(from, end), to: all.to }, 0.01);
}

/** The parameters that ask a server for the scope. @param {Record<string, string>} source */
function scopeQuery(source) {
  const keys = [...NAMED_SCOPES, ...TIME_SCOPES].filter((key) => source[key]);
  return String(new URLSearchParams(keys.map((key) => [key, source[key]])));
}

const holdsScope = () => scopeQuery(view) === scopeQuery(data.scope);

/** A part of the scope that the report was not made for. @param {(typeof NAMED_SCOPES)[number]} key */
const unapplied = (key) => (view[key] === data.scope[key] ? "" : view[key]);

function isTimeUnapplied() {
  if (TIME_SCOPES.every((key) => view[key] === (data.scope[key] ?? ""))) return false;
  const all = heldSpan();
  return all !== null && (span.from > all.from || span.to < all.to);
}

const isNameUnapplied = () => Boolean(unapplied("client") || unapplied("resource") || unapplied("webhook"));

/** Each apiserver has findings and totals of its own, so choosing one is exact even in a file. */
const areTotalsWider = () =>
  isTimeUnapplied() || isNameUnapplied() || Boolean(unapplied("incident") && chosenIncident());

/** @param {Span} own */
const isInView = (own) => overlaps(own, span);

/** @param {Names} row */
const hasNames = (row) =>
  (!unapplied("client") || row.clients.includes(view.client)) &&
  (!unapplied("resource") || row.resource === view.resource) &&
  (!unapplied("webhook") || row.webhooks.includes(view.webhook));

/** @param {OfServer & Span} row */
function isOfIncident(row) {
  const incident = unapplied("incident") && chosenIncident();
  return !incident || isDuring(incident, row);
}

/** Whether it is on the axis or not. @param {Item | EventItem} row */
const isInScope = (row) => isOfServer(row) && isOfIncident(row) && hasNames(row);

/** Whether they are on the axis or not. */
function stallsInScope() {
  const holding = new Set(held.items.filter(isInScope).map((item) => item.stall));
  return held.stalls.filter(
    (stall, index) => isOfServer(stall) && isOfIncident(stall) && (!isNameUnapplied() || holding.has(index)),
  );
}

const chosenStall = () => held.stalls.find((stall) => stall.trace_id === view.stall);

/** @param {Stall & Span} stall @returns {Changes} */
const openStall = (stall) => ({ ...NO_FILTERS, ...around(stall), stall: stall.trace_id });

/** The axis follows at once. The rest of the page waits for the gesture's end. @param {Span} wanted */
function moveAxis(wanted) {
  const limits = union([bounds(), span]) ?? span;
  const width = Math.min(Math.max(wanted.to - wanted.from, NARROWEST), limits.to - limits.from);
  const from = Math.min(Math.max(wanted.from, limits.from), limits.to - width);
  span = { from, to: from + width };
  paintTimeline();
  const changes = width >= limits.to - limits.from ? wholeTime() : during(span);
  clearTimeout(gestureTimer);
  gestureTimer = setTimeout(() => show(changes), GESTURE_PAUSE);
}

/** All of the open incident, or else of the logs. @returns {Changes} */
const wholeTime = () => (view.incident ? ANY_TIME : { ...ANY_TIME, last: isLive ? "all" : "" });

/** @param {number} factor @param {number} [about] The time that stays in place. */
function zoom(factor, about = (span.from + span.to) / 2) {
  const scale = Math.max(factor, NARROWEST / (span.to - span.from));
  moveAxis({ from: about - (about - span.from) * scale, to: about + (span.to - about) * scale });
}

/** @param {number} share */
function pan(share) {
  const shift = (span.to - span.from) * share;
  moveAxis({ from: span.from + shift, to: span.to + shift });
}

function endGesture() {
  clearTimeout(gestureTimer);
  gestureTimer = 0;
}
