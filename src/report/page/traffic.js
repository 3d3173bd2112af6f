// The tables that come from a request log.

/**
 * @param {string} header @param {"clients" | "users" | "namespaces" | "resources"} key
 * @param {NameScope | null} scope What a row's name narrows.
 */
function trafficTable(header, key, scope) {
  const rowsOf = (/** @type {Apiserver} */ { traffic }) => traffic?.[key].map((row) => ({ ...row, traffic })) ?? [];
  const rows = rowsOfAll(rowsOf, byCount);
  return tableSection(`Top ${key}, of all requests`, scope ? namedIn(scope, rows) : rows, [
    [header, "text", (row) => (scope ? scopeLink(scope, row.name, row) : row.name || "(none)")],
    ["Requests", "number", (row) => number(row.count)],
    ["Share", "number", (row) => `${((100 * row.count) / row.traffic.count).toFixed(1)}%`],
    ["5xx", "number", (row) => number(row.errors.count)],
    ["429", "number", (row) => number(row.throttled.count)],
    ["Slow", "number", (row) => number(row.slow.count)],
    ["From", "", (row) => row.traffic.log],
  ]);
}

const trafficTables = () => [
  trafficTable("Client", "clients", "client"),
  trafficTable("User", "users", "client"),
  trafficTable("Namespace", "namespaces", null),
  trafficTable("Resource", "resources", "resource"),
];

function callTables() {
  const refused = rowsOfAll((server) => server.traffic?.refused ?? [], byCount);
  const deprecated = rowsOfAll((server) => server.traffic?.deprecated ?? [], byCount);
  const refusedLink = (/** @type {(typeof refused)[number]} */ row) => {
    const { code, caller, verb, resource } = row;
    return eventsLink(String(code), row, String(code), { caller, verb, resource });
  };
  const deprecatedLink = (/** @type {(typeof deprecated)[number]} */ row) =>
    eventsLink(`${row.api_version} ${row.resource}`, row, "deprecated", { caller: row.caller, resource: row.resource });
  return [
    tableSection("Refused requests", refused, [
      ["Code", "", refusedLink],
      ["Caller", "text", (row) => row.caller],
      ["On", "text", (row) => `${row.verb} ${row.resource}`],
      ["Requests", "number", (row) => number(row.count)],
      ["When", "", between],
    ]),
    tableSection("Deprecated APIs", deprecated, [
      ["API", "text", deprecatedLink],
      ["Removed in", "", (row) => row.removed_release ?? "not planned"],
      ["Caller", "text", (row) => row.caller],
      ["Requests", "number", (row) => number(row.count)],
      ["When", "", between],
    ]),
  ];
}
