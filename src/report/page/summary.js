// The parts that hold for the whole report: its heading, findings and tables.

const TABLE_ROWS = 200;
const ROWS_IN_SIGHT = 8;

function writeHeading() {
  const [only] = report.apiservers;
  const names =
    report.apiservers.length === 1
      ? `${only.name} ${only.version ?? ""}`.trim()
      : counted(report.apiservers.length, "apiserver");
  document.title = part("title").textContent = `kube-apiserver report: ${names}`;
  const { period, since, until } = report;
  part("subtitle").textContent = [
    period && `${dateAndTime(period.first)} to ${clock(period.last)} (${duration((logged.to - logged.from) / 1000)}).`,
    `Times are in ${report.timezone}.`,
    since && `Only events since ${dateAndTime(since)}.`,
    until && `Only events until ${dateAndTime(until)}.`,
    report.narrowed_to?.text,
    liveAt && `Read at ${dateAndTime(liveAt)}.`,
  ]
    .filter(Boolean)
    .join(" ");
  part("footer").textContent =
    `Made by apiserver-log-exporter ${report.version}. It holds object names and addresses from the log.`;
}

/** Sets flags apart, so that a line does not break after their dashes. @param {string} text */
const withFlags = (text) =>
  text.split(/(?<= )(--?[a-z][\w=,-]*\w)/).map((piece, index) => (index % 2 ? make("code", "", piece) : piece));

function writeFindings() {
  const cards = report.findings.map(({ level, apiservers, title, evidence, check, period }) => {
    const label = make("span", "", make("span", "level", level), hasSeveralServers ? ` on ${apiservers[0]}` : null);
    const jump = period && link("Show on the timeline", () => reveal(padded(spanOf(period), 0.25)));
    return make(
      "li",
      `card ${level}`,
      make("div", "tools spread", label, jump),
      make("h3", "", title),
      make("ul", "", ...evidence.map((line) => make("li", "", line))),
      make("p", "check", make("b", "", "Check: "), ...withFlags(check)),
    );
  });
  const verdict = report.period ? "No trouble found" : "Nothing was logged";
  const none = make(
    "li",
    "card",
    make("h3", "", verdict),
    make("p", "check", "See below for what this log cannot show."),
  );
  const noMatch = report.narrowed_to?.no_match;
  if (noMatch) part("findings").append(make("li", "card notice", make("h3", "", ...withFlags(noMatch))));
  const hasTrouble = report.findings.some(({ kind }) => kind !== "harmless_noise");
  part("findings").append(...(hasTrouble || noMatch ? [] : [none]), ...cards);
  for (const { apiservers, text } of report.cannot_show) {
    part("cannot-show").append(
      make("li", "", apiservers.length > 0 ? make("b", "", `${apiservers.join(", ")}: `) : null, ...withFlags(text)),
    );
  }
}

/** @template Row @param {(server: Apiserver) => Row[]} rowsOf @param {(row: Row) => number} weight */
function rowsOfAll(rowsOf, weight) {
  const rows = report.apiservers.flatMap((apiserver, server) => rowsOf(apiserver).map((row) => ({ ...row, server })));
  return rows.sort((one, other) => weight(other) - weight(one));
}

/**
 * @template {{server: number}} Row
 * @param {string} title @param {Row[]} rows @param {Column<Row>[]} columns
 */
function addTable(title, rows, columns) {
  if (rows.length === 0) return;
  const box = make("div", "scroll", table([...SERVER_COLUMN, ...columns], rows.slice(0, TABLE_ROWS)));
  const size = make(
    "small",
    "",
    `${rows.length > TABLE_ROWS ? `the first ${TABLE_ROWS} of ` : ""}${counted(rows.length, "row")}`,
  );
  const isWide = hasSeveralServers || columns.length > 4;
  part("tables").append(
    make(
      "section",
      isWide ? "wide" : "",
      make("h2", "", title, rows.length > ROWS_IN_SIGHT ? size : null),
      make("div", "card", box),
    ),
  );
}

/** @param {Partial<Period>} seen */
function between({ first, last }) {
  return first && last && clock(first) !== clock(last)
    ? link(`${clock(first)} to ${clock(last)}`, () => reveal(padded(spanOf({ first, last }), 0.25)))
    : moment(first);
}

/** @param {string | undefined} time */
const moment = (time) =>
  time ? link(clock(time), () => reveal({ from: Date.parse(time) - 5000, to: Date.parse(time) + 5000 })) : "";

/** @param {Named} row */
const searchLink = ({ name }) => (name === "other" ? name : link(name, () => reveal({ search: name, hidden: "" })));

/** @param {Seen[]} rows */
const sumOfCounts = (rows) => number(rows.reduce((sum, row) => sum + row.count, 0));

function writeServers() {
  /** @type {(header: string, figure: (server: Apiserver) => string) => Column<Apiserver>} */
  const ofOwnLog = (header, figure) => [header, "number", (server) => (server.has_own_log ? figure(server) : "–")];
  addTable(
    "Apiservers",
    rowsOfAll(
      (server) => [server],
      (server) => server.slow_requests.seconds,
    ),
    [
      ["Version", "", (server) => server.version ?? "–"],
      ofOwnLog("Error lines", (server) => number(server.lines.error.count)),
      ofOwnLog("Slow", (server) => number(server.slow_requests.count)),
      ofOwnLog("Stalls", (server) => sumOfCounts(Object.values(server.stalls))),
      ofOwnLog("Webhook failures", ({ webhooks }) => sumOfCounts([...webhooks.failed_closed, ...webhooks.failed_open])),
      ofOwnLog("Restarts", (server) => number(server.restarts)),
      ["Requests", "number", ({ traffic }) => (traffic ? number(traffic.count) : "–")],
    ],
  );
}

function writeSlowness() {
  const ofCauses = (/** @type {Apiserver} */ { slow_requests: all }) =>
    CAUSES.filter((cause) => all.seconds_by_cause[cause] > 0).map((cause) => ({
      cause,
      all,
      seconds: all.seconds_by_cause[cause],
    }));
  addTable(
    "Time by cause",
    rowsOfAll(ofCauses, (row) => row.seconds),
    [
      ["Cause", "", ({ cause }) => make("span", `dot ${cause}`, cause)],
      ["Main cause of", "number", ({ cause, all }) => counted(all.count_by_cause[cause], "request")],
      ["Time", "number", ({ seconds }) => duration(seconds)],
      ["Share", "number", ({ seconds, all }) => `${((100 * seconds) / all.seconds).toFixed(1)}%`],
    ],
  );
  addTable("Stalls", stalls, [
    ["Began", "", (stall) => link(clock(stall.from), () => reveal(padded(stall, 0.25)))],
    ["Lasted", "number", (stall) => duration(stall.seconds)],
    ["Held", "number", (stall) => number(stall.requests)],
    ["Clients", "text", (stall) => stall.clients.join(", ")],
  ]);
  for (const [header, key] of /** @type {const} */ ([
    ["Client", "slow_clients"],
    ["Resource", "slow_resources"],
  ])) {
    const rows = rowsOfAll(
      (server) => server[key],
      (row) => row.seconds,
    );
    addTable(`${header}s with slow requests`, rows, [
      [header, "text", searchLink],
      ["Slow", "number", (row) => number(row.count)],
      ["Time", "number", (row) => duration(row.seconds)],
      ["By cause", "", (row) => split(row.seconds_by_cause, rows[0].seconds)],
    ]);
  }
}

function writeTraffic() {
  for (const [header, key] of /** @type {const} */ ([
    ["Client", "clients"],
    ["User", "users"],
    ["Namespace", "namespaces"],
    ["Resource", "resources"],
  ])) {
    const rowsOf = (/** @type {Apiserver} */ { traffic }) => traffic?.[key].map((row) => ({ ...row, traffic })) ?? [];
    addTable(
      `Top ${key}, of all requests`,
      rowsOfAll(rowsOf, (row) => row.count),
      [
        [header, "text", (row) => (row.name ? searchLink(row) : "(none)")],
        ["Requests", "number", (row) => number(row.count)],
        ["Share", "number", (row) => `${((100 * row.count) / row.traffic.count).toFixed(1)}%`],
        ["5xx", "number", (row) => number(row.errors.count)],
        ["429", "number", (row) => number(row.throttled.count)],
        ["Slow", "number", (row) => number(row.slow.count)],
        ["From", "", (row) => row.traffic.log],
      ],
    );
  }
}

function writeCalls() {
  addTable(
    "Refused requests",
    rowsOfAll(
      (server) => server.traffic?.refused ?? [],
      (row) => row.count,
    ),
    [
      ["Code", "", (row) => String(row.code)],
      ["Caller", "text", (row) => row.caller],
      ["On", "text", (row) => `${row.verb} ${row.resource}`],
      ["Requests", "number", (row) => number(row.count)],
      ["When", "", between],
    ],
  );
  addTable(
    "Deprecated APIs",
    rowsOfAll(
      (server) => server.traffic?.deprecated ?? [],
      (row) => row.count,
    ),
    [
      ["API", "text", (row) => `${row.api_version} ${row.resource}`],
      ["Removed in", "", (row) => row.removed_release ?? "not planned"],
      ["Caller", "text", (row) => row.caller],
      ["Requests", "number", (row) => number(row.count)],
      ["When", "", between],
    ],
  );
}

function writeWebhooks() {
  const why = (/** @type {Failures} */ row) =>
    make("details", "", make("summary", "", Object.keys(row.reasons).map(words).join(", ")), row.last_error);
  const failures = (/** @type {Apiserver} */ { webhooks }) => [
    ...webhooks.failed_closed.map((row) => ({ ...row, outcome: "closed", level: "critical" })),
    ...webhooks.failed_open.map((row) => ({ ...row, outcome: "open", level: "warning" })),
  ];
  addTable(
    "Webhook failures",
    rowsOfAll(failures, (row) => row.count),
    [
      ["Webhook", "", (row) => row.name],
      ["Failed", "", (row) => make("span", `dot ${row.level}`, row.outcome)],
      ["Times", "number", (row) => number(row.count)],
      ["When", "", between],
      ["Why, and the last error", "text", why],
    ],
  );
  addTable(
    "Slow webhook calls",
    rowsOfAll(
      (server) => server.webhooks.slow_calls,
      (row) => row.seconds,
    ),
    [
      ["Webhook", "text", searchLink],
      ["Calls", "number", (row) => number(row.count)],
      ["Time", "number", (row) => duration(row.seconds)],
      ["Longest", "number", (row) => duration(row.longest_seconds)],
    ],
  );
}

function writeServerEvents() {
  const problems = (/** @type {Apiserver} */ server) =>
    Object.entries(server.problems).map(([name, seen]) => ({ name, ...seen }));
  addTable(
    "Problems",
    rowsOfAll(problems, (row) => row.count),
    [
      ["Problem", "", (row) => words(row.name)],
      ["Times", "number", (row) => number(row.count)],
      ["When", "", between],
    ],
  );
  const groups = (/** @type {Apiserver} */ { crds }) =>
    crds.groups.map((group) => ({ ...group, isComplete: crds.is_complete }));
  addTable(
    "CRDs by group",
    rowsOfAll(groups, (row) => row.count ?? 0),
    [
      ["Group", "text", (row) => row.name],
      [
        "CRDs",
        "number",
        ({ count, isComplete }) => (isComplete ? number(count ?? 0) : count ? `≥ ${number(count)}` : "not logged"),
      ],
      ["Versions registered", "number", (row) => number(row.registrations.count)],
    ],
  );
  addTable(
    "Exits",
    rowsOfAll(
      (server) => server.exits,
      (exits) => Date.parse(exits.last),
    ),
    [
      ["Reason", "", (exits) => (exits.is_failed_start ? `${exits.reason}, at its start` : exits.reason)],
      ["Times", "number", (exits) => number(exits.count)],
      ["Last", "", (exits) => moment(exits.last)],
      ["Last line", "", (exits) => exits.line ?? ""],
    ],
  );
  addTable(
    "Starts",
    rowsOfAll(
      (server) => server.last_starts,
      (start) => Date.parse(start.time),
    ),
    [
      ["Time", "", (start) => moment(start.time)],
      ["Version", "", (start) => start.version],
      [
        "Serving after",
        "number",
        ({ seconds_to_serve: seconds }) => (seconds === null ? "not seen" : duration(seconds)),
      ],
    ],
  );
}

function writeSummary() {
  writeHeading();
  writeFindings();
  if (hasSeveralServers) writeServers();
  [writeSlowness, writeTraffic, writeCalls, writeWebhooks, writeServerEvents].forEach((write) => write());
}
