// The top of the page: its title, the scope, and what the reader must know before trusting the rest.

/** Seconds, and their words. */
const RECENT_TIMES = [
  ["300", "Last 5 minutes"],
  ["900", "Last 15 minutes"],
  ["3600", "Last hour"],
  ["21600", "Last 6 hours"],
  ["86400", "Last 24 hours"],
];

function paintTitle() {
  const { report, logs } = data;
  const name = view.server || (logs.length === 1 ? logs[0].name : "");
  const version = report.apiservers.find((own) => own.name === name)?.version;
  const about = name ? sentences(name, version) : logs.length > 0 && counted(logs.length, "apiserver");
  document.title = about ? `kube-apiserver report: ${about}` : "kube-apiserver report";
  update(part("title"), document.title);
  const logged = isServed ? loggedSpan(view.server) : report.period && spanOf(report.period);
  const hasOwnTime = scopeQuery(data.scope) || data.is_live;
  const showsLimits = !(isServed && hasOwnTime);
  const subtitle = sentences(
    logged && `${dateAndTime(logged.from)} to ${clock(logged.to)} (${duration((logged.to - logged.from) / 1000)}).`,
    `Times are in ${report.timezone}.`,
    showsLimits && report.since && `Only events since ${dateAndTime(report.since)}.`,
    showsLimits && report.until && `Only events until ${dateAndTime(report.until)}.`,
    report.narrowed_to?.text,
    !isServed && data.live_at && `Saved from the live page as of ${dateAndTime(data.live_at)}.`,
  );
  update(part("subtitle"), subtitle);
  update(
    part("footer"),
    `Made by apiserver-log-exporter ${report.version}. It holds object names and addresses from the log.`,
  );
}

function paintTimeChoice() {
  const all = bounds();
  const isOffered = (/** @type {string[]} */ [seconds]) =>
    isLive || seconds === view.last || Number(seconds) * 1000 < all.to - all.from;
  const options = [...RECENT_TIMES.filter(isOffered), ["all", "All time"]];
  if (view.from) options.unshift(["", `${clock(span.from)} to ${clock(span.to)}`]);
  else if (view.incident) options.unshift(["", "The incident's time"]);
  else if (!options.some(([value]) => value === chosenLast()))
    options.unshift([view.last, `Last ${duration(Number(view.last))}`]);
  updateSelect("last", options, view.from || view.incident ? "" : chosenLast());
}

function paintServerChoice() {
  const names = (isServed ? data.logs : data.report.apiservers).map(({ name }) => name);
  if (view.server && !names.includes(view.server)) names.push(view.server);
  part("server").hidden = names.length < 2;
  updateSelect("server", [["", "All apiservers"], ...names.map((name) => [name, name])], view.server);
}

/** @param {(typeof NAMED_SCOPES)[number]} key @param {string} text @param {Changes} undo */
function chip(key, text, undo) {
  if (!view[key]) return null;
  if (!isServed && data.scope[key]) return make("span", "chip", text);
  const anchor = link(`${text} ×`, undo, "scope");
  anchor.className = "chip";
  anchor.ariaLabel = `Remove ${text} from the scope`;
  return anchor;
}

function paintScope() {
  paintTimeChoice();
  paintServerChoice();
  const named = /** @type {const} */ (["client", "resource", "webhook"]);
  const incident = chosenIncident();
  const isNarrowed = view.from || NAMED_SCOPES.some((key) => unapplied(key) || (isServed && view[key]));
  const start = { ...BLANK_VIEW, theme: view.theme, last: view.last };
  update(
    part("chips"),
    chip("incident", sentences("incident", incident && `at ${clock(incident.from)}`), { ...ANY_TIME, incident: "" }),
    ...named.map((key) => chip(key, `${key} ${view[key]}`, { [key]: "" })),
    isLive && (view.from || view.incident)
      ? link("Follow the end of the log", { ...ANY_TIME, incident: "" }, "scope")
      : null,
    isNarrowed ? link("Clear", start, "scope") : null,
  );
}

/** @param {string} level @param {string} title @param {string} text */
const notice = (level, title, text) =>
  make("div", `card opened ${level}`, make("h3", "", title), make("p", "", ...withCode(text)));

/** What the totals of a file cover. */
const heldCover = () => (scopeQuery(data.scope) || data.is_live ? "all that was read" : "the whole log");

/** Marks a heading whose figures are not those of the scope. */
const coverRemark = () => (areTotalsWider() && !isAsking() ? make("small", "wider", `for ${heldCover()}`) : null);

function coverNotice() {
  if (!areTotalsWider() || isAsking()) return null;
  const remedy = !isServed && "For exact ones, run `report --ui.listen-address localhost:10172` on the logs.";
  const text = sentences(
    `The incidents, timeline, lists and stalls follow the scope. Findings and totals still cover ${heldCover()}.`,
    remedy,
  );
  return make("p", "note", ...withCode(text));
}

function paintNotices() {
  const kept = hasReport() && "The page keeps what it had read, and can still be saved.";
  update(
    part("notices"),
    failure ? notice("critical", failure, sentences(kept, "It will try again.")) : null,
    ...data.notices.map(({ title, advice }) => notice("warning", title, advice)),
    hasReport() ? coverNotice() : null,
  );
}
