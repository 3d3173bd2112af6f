// The findings, each with a link to what it is about, and what the logs cannot show.

/** The events behind a finding, where its kind is neither theirs plus `_errors` nor a problem's. */
const FINDING_EVENTS = new Map([
  ["webhooks_failed_closed", "failed_closed"],
  ["webhooks_failed_open", "failed_open"],
  ["failed_conversions", "conversion"],
  ["webhook_denials", "denial"],
  ["failed_starts", "exit,start"],
  ["fatal", "exit"],
  ["crashes", "exit"],
  ["stopped", "exit,start"],
  ["restarts", "exit,start"],
  ["lease_lost", "lease_lost"],
  ["slow_datastore", "datastore,etcd,member,member_call"],
  ["aggregated_api", "aggregated_api"],
  ["credentials_refused", "credential"],
  ["request_deadlines", "deadline"],
  ["harmless_noise", "harmless"],
  ["throttling", "429"],
  ["unauthorized_requests", "401"],
  ["forbidden_requests", "403"],
  ["conflicting_requests", "409"],
  ["deprecated_apis", "deprecated"],
]);

/** The kind of request behind a finding. */
const FINDING_REQUESTS = new Map([
  ["slow_storage", "storage"],
  ["slow_webhooks", "webhook"],
  ["slow_responses", "response"],
  ["slow_queue", "queue"],
  ["slow_other", "other"],
  ["slow_untraced", "untraced"],
]);

/** @param {Finding} finding @returns {Changes | null} */
function eventsOf({ kind }) {
  const kinds = (FINDING_EVENTS.get(kind) ?? kind.replace(/_errors$/, "")).split(",");
  if (held.events.some((event) => kinds.includes(event.kind))) return { events: kinds.join() };
  const isProblem = held.events.some((event) => event.kind === "problem" && event.name === kind);
  if (isProblem) return { events: "problem", about: aboutOf({ name: kind }) };
  return kind.startsWith("etcd_") && data.report.datastores.length > 0 ? { events: "member" } : null;
}

/** @param {Finding} finding */
function findingLink(finding) {
  const { kind, period, apiservers } = finding;
  // A file's findings cover more than its scope, which could hide what they are about.
  const reset = areTotalsWider()
    ? { ...NO_FILTERS, ...wholeTime(), incident: "", client: "", resource: "", webhook: "" }
    : NO_FILTERS;
  const isWorst = (/** @type {Stall} */ stall) => stall.start === period?.first && serverName(stall) === apiservers[0];
  const stall = kind.endsWith("_stalls") && held.stalls.find(isWorst);
  if (stall) return link("Show the worst stall", { ...reset, ...openStall(stall) }, "stall");
  const events = eventsOf(finding);
  if (events) return link("List each", { ...reset, ...events }, "lists");
  const shown = FINDING_REQUESTS.get(kind);
  if (shown) return link("List the requests", { ...reset, hidden: allKindsBut(shown) }, "lists");
  return period && link("Show that time", { ...reset, ...around(spanOf(period)) }, "timeline");
}

/** @param {Finding} finding */
function findingCard(finding) {
  const { level, apiservers, title, evidence, check } = finding;
  const where = data.logs.length > 1 && apiservers.length > 0 ? ` on ${apiservers[0]}` : null;
  return make(
    "li",
    `card ${level}`,
    make("div", "tools spread", make("span", "", make("span", "level", level), where), findingLink(finding)),
    make("h3", "", title),
    make("ul", "", ...evidence.map((line) => make("li", "", line))),
    make("p", "check", make("b", "", "Check: "), ...withCode(check)),
  );
}

/** What to say where no finding tells of trouble. Only a log that covers the scope is called calm. */
function verdict() {
  const card = (/** @type {string} */ level, /** @type {string} */ title, /** @type {Child[]} */ ...text) =>
    make("li", `card ${level}`, make("h3", "", ...withCode(title)), make("p", "check", ...text));
  const noMatch = data.report.narrowed_to?.no_match;
  if (noMatch) return card("notice", noMatch);
  if (!loggedSpan("") || shownIncidents().length > 0 || shownFindings().some(({ kind }) => kind !== "harmless_noise"))
    return null;
  const logged = loggedSpan("");
  const hasOlder = isServed && logged && logged.from < span.from;
  const older = hasOlder ? link(`The logs go back to ${clock(logged.from)}.`, wholeTime()) : null;
  if (!heldSpan()) return card("notice", "Nothing was logged in this scope", older);
  if (data.notices.length > 0) return null;
  const isNarrowed = hasOlder || scopeQuery(data.scope);
  const title = isNarrowed ? "No trouble found in this scope" : "No trouble found";
  return card("calm", title, "See below for what this log cannot show. ", older);
}

function shownFindings() {
  const { findings, apiservers } = data.report;
  if (!unapplied("server")) return findings;
  const server = apiservers.findIndex(({ name }) => name === view.server);
  return server < 0 ? [] : (data.findings_apart[server] ?? findings);
}

function blindSpots() {
  const applying = data.report.cannot_show.filter(
    ({ apiservers }) => !view.server || apiservers.length === 0 || apiservers.includes(view.server),
  );
  const spots = applying.map(({ apiservers, text }) => {
    const where = apiservers.length > 0 && !view.server ? make("b", "", `${apiservers.join(", ")}: `) : null;
    return make("li", "", where, ...withCode(text));
  });
  if (data.scope.client || data.scope.resource || data.scope.webhook) {
    const text = "Errors, exits and other events that name no such client, resource or webhook: the scope omits them.";
    spots.unshift(make("li", "", text));
  }
  return spots;
}

function paintFindings() {
  update(part("findings-title"), "Findings", coverRemark());
  update(part("findings"), verdict(), ...shownFindings().map(findingCard));
  const spots = blindSpots();
  update(part("cannot-show"), ...spots);
  part("cannot-show").hidden = spots.length === 0;
  part("cannot-show-title").hidden = spots.length === 0;
}
