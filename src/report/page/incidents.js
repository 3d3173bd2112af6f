// The list of incidents, the one that is open, and their band on the timeline.

const INCIDENT_ROW = 22;
/** The milliseconds on either side of an incident that show what led to it and what followed. */
const CONTEXT = 30_000;

/** What the subjects of a cause are, where the scope can be narrowed to them. @type {Record<string, NameScope>} */
const SUBJECT_SCOPES = { heavy_client: "client", queue: "client", webhook: "webhook" };

/** The incidents that were listed before one was opened, to step through. @type {PlacedIncident[]} */
let overview = [];

const chosenIncident = () => held.incidents.find(({ id }) => id === view.incident);

/** @param {Incident} incident @param {OfServer} row */
const hitServerOf = ({ apiservers }, row) =>
  row.server === NO_SERVER || apiservers.length === 0 || apiservers.includes(serverName(row));

/** @param {PlacedIncident} incident @param {OfServer & Span} row */
const isDuring = (incident, row) => overlaps(incident, row) && hitServerOf(incident, row);

/**
 * The script's side of `Scope::admits_incident`, for a report that was made for a wider scope.
 * @param {PlacedIncident} incident
 */
function isIncidentInScope(incident) {
  const { apiservers, subjects, hit } = incident;
  if (view.server && apiservers.length > 0 && !apiservers.includes(view.server)) return false;
  if (unapplied("incident") && !overlaps(incident, chosenIncident() ?? incident)) return false;
  if (!isNameUnapplied()) return true;
  const names = [...subjects, ...hit.clients.map(({ name }) => name)];
  const isNamed = !view.resource && [view.client, view.webhook].every((name) => !name || names.includes(name));
  return isNamed || held.items.some((item) => isInScope(item) && isDuring(incident, item));
}

const shownIncidents = () => held.incidents.filter((own) => isInView(own) && isIncidentInScope(own));

/** @param {Incident} incident @returns {Changes} */
const openIncident = ({ id }) => ({ ...NO_FILTERS, ...ANY_TIME, incident: id });

/** An incident that names no cause is only a warning. @param {Incident} incident */
const incidentColor = ({ cause }) => (cause === "storage" || cause === "unknown" ? "warning" : "critical");

/** @param {Incident} incident */
function hitText({ hit }) {
  const counts = [
    hit.slow > 0 && counted(hit.slow, "slow request"),
    hit.failed > 0 && counted(hit.failed, "failed request"),
    hit.etcd_calls > 0 && counted(hit.etcd_calls, "slow etcd call"),
  ];
  return counts.filter(Boolean).join(", ");
}

/** @param {PlacedIncident} incident */
function incidentRow(incident) {
  const when = make("span", "dim", `${clock(incident.from)} for ${duration(incident.seconds)}`);
  const anchor = link(incident.title, openIncident(incident), "incident");
  anchor.dataset.key = incident.id;
  const row = make(
    "li",
    incidentColor(incident),
    make("div", "tools spread", when, make("span", "level", words(incident.cause))),
    make("h3", "", anchor),
    make("p", "dim", hitText(incident)),
  );
  row.ariaCurrent = String(incident.id === view.incident);
  return row;
}

/** @param {PlacedIncident} incident */
function neighbourLinks(incident) {
  const index = overview.findIndex(({ id }) => id === incident.id);
  const step = (/** @type {string} */ text, /** @type {Incident | undefined} */ other) =>
    index >= 0 && other ? link(text, openIncident(other)) : null;
  return [
    step("Earlier incident", overview[index - 1]),
    step("Later incident", overview[index + 1]),
    link("All incidents", { ...NO_FILTERS, ...ANY_TIME, incident: "" }, "incidents"),
  ];
}

/** @param {Incident} incident */
function culpritLinks({ cause, subjects }) {
  const key = SUBJECT_SCOPES[cause];
  if (key) return scopeLinks(key, subjects);
  const isServer = (/** @type {string} */ subject) => data.logs.some(({ name }) => name === subject);
  return withCommas(subjects.map((subject) => (isServer(subject) ? scopeLink("server", subject) : subject)));
}

/** @param {Incident} incident */
function victims(incident) {
  const clients = incident.hit.clients.map(({ name, requests }) =>
    make("span", "", scopeLink("client", name), ` (${number(requests)})`),
  );
  return [hitText(incident), clients.length > 0 ? ". Clients: " : "", ...withCommas(clients)];
}

/** @param {string[]} lines */
const paragraphs = (lines) => lines.map((line) => make("p", "", ...withCode(line)));

/** @param {PlacedIncident} incident */
function incidentDetail(incident) {
  const evidence = incident.evidence.map(({ time, source, line }) =>
    make("p", "", make("span", "dim", `${fineClock(Date.parse(time))} ${source} `), make("code", "quoted", line)),
  );
  const when = `${fineClock(incident.from)} to ${fineClock(incident.to)} (${duration(incident.seconds)}). `;
  const context = during({ from: incident.from - CONTEXT, to: incident.to + CONTEXT });
  return [
    cardHeading(incident.title, ...neighbourLinks(incident)),
    definitions([
      ["cause", make("span", "level", words(incident.cause))],
      ["when", [when, link("Show the time around it", { ...NO_FILTERS, ...context, incident: "" }, "timeline")]],
      ["culprit", culpritLinks(incident)],
      ["evidence", evidence],
      ["victims", victims(incident)],
      ["on", data.logs.length > 1 ? scopeLinks("server", incident.apiservers) : null],
      ["followed", paragraphs(incident.followed)],
      ["check", paragraphs(incident.check)],
      ["trace id", traceId(incident.trace_id)],
    ]),
  ];
}

function paintIncidents() {
  const shown = shownIncidents();
  if (!view.incident) overview = shown;
  const leftOut = data.report.left_out.incidents;
  const size = sentences(number(shown.length), leftOut > 0 && `and ${number(leftOut)} shorter ones`);
  part("incidents-section").hidden = shown.length === 0;
  update(
    part("incidents-title"),
    "Incidents",
    make("small", "", data.is_live && shown.length > 1 ? `${size}, newest first` : size),
  );
  update(part("incidents"), ...(data.is_live ? shown.toReversed() : shown).map(incidentRow));

  const chosen = chosenIncident() ?? (isAsking() ? overview.find(({ id }) => id === view.incident) : undefined);
  part("incident").hidden = !view.incident || (!chosen && isAsking());
  part("incident").className = `card opened ${chosen ? incidentColor(chosen) : "notice"}`;
  if (chosen) return update(part("incident"), ...incidentDetail(chosen));
  const all = link("All incidents", { incident: "" }, "scope");
  const why = "It is outside this scope, its logs are gone, or later lines have changed how it is judged.";
  update(part("incident"), cardHeading("There is no such incident here", all), make("p", "", why));
}

/** @returns {Band[]} */
function incidentBand() {
  const incidents = held.incidents.filter(isIncidentInScope);
  const draw = (/** @type {number} */ y) => {
    // The shortest are drawn last, or a long one would hide them.
    for (const incident of incidents.filter(isInView).sort((one, other) => other.seconds - one.seconds)) {
      const box = boxOf(incident, y + 1, INCIDENT_ROW - GAP, 4);
      fill("card", { ...box, x: box.x - 1, width: box.width + 2 });
      fill(incidentColor(incident), box);
      writeWithin("card", [incident.title, words(incident.cause)], box);
      const tip = () => `${incident.title}\n${duration(incident.seconds)} from ${clock(incident.from)}`;
      const act = () => {
        show(openIncident(incident));
        reveal("incident");
      };
      targets.push({ box, tip, act });
    }
  };
  return incidents.length > 0 ? [{ height: INCIDENT_ROW, label: "Incidents", draw }] : [];
}
