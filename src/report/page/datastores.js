// The members of the datastore: their events, their bands on the timeline, and their table.

/** The height of a band of a member. */
const MEMBER_ROWS = 26;
/** The events of a member that a healthy one has too. */
const ROUTINE_MEMBER_EVENTS = [
  "start",
  "stop",
  "leader_transfer",
  "compaction",
  "defragmentation_start",
  "alarm_cleared",
  "corruption_cleared",
];

/**
 * A member's events and slowest calls, in the form of an apiserver's events.
 * @param {Datastore} member
 * @returns {LoggedEvent[]}
 */
function eventsOfMember(member) {
  const common = { server: null, log: member.name, reason: null, trace_id: null, clients: [], webhooks: [] };
  const events = member.events.map(({ time, kind, seconds, line }) => ({
    ...common,
    time,
    seconds,
    kind: "member",
    name: kind,
    text: line,
    resource: "",
    fields: { took: seconds > 0 ? duration(seconds) : "" },
  }));
  const calls = member.slow_calls.slowest.map((call) => ({
    ...common,
    time: new Date(placed(call).to).toISOString(),
    seconds: call.seconds,
    kind: "member_call",
    name: sentences(call.operation, call.resource),
    text: sentences(duration(call.seconds), call.key, call.error),
    resource: call.resource,
    fields: {
      took: duration(call.seconds),
      "waited for raft": call.raft_seconds > 0 ? duration(call.raft_seconds) : "",
      bytes: call.bytes > 0 ? number(call.bytes) : "",
    },
  }));
  return [...events, ...calls];
}

/** What a member counts and does not list. @param {Datastore} member */
function leftOutOfMember({ name: log, events, event_totals: totals, slow_calls: calls }) {
  /** @param {string} kind @param {number} count @param {Facets} facets */
  const row = (kind, count, facets) => ({ server: NO_SERVER, kind, count, facets: { log: [log], ...facets } });
  const ofEvents = Object.entries(totals).map(([name, { count }]) => {
    const listed = events.filter(({ kind }) => kind === name);
    return row("member", count - listed.length, { name: [name] });
  });
  const ofCalls = row("member_call", calls.count - calls.slowest.length, {});
  return [...ofEvents, ofCalls].filter(({ count }) => count > 0);
}

/** @param {EventItem} event */
const isOfMember = ({ kind }) => kind === "member" || kind === "member_call";

/** @param {string} label @param {EventItem[]} events @param {number} lowest @returns {Band[]} */
function memberBand(label, events, lowest) {
  const draw = (/** @type {number} */ y) => {
    const shown = events.filter(isInView).sort((one, other) => one.from - other.from);
    for (const [index, box] of stackedBoxes(shown, y, MEMBER_ROWS, lowest).entries()) {
      const event = shown[index];
      if (event.key === view.selected) outline(box);
      fill(eventColor(event), box);
      if (box.height >= LABELLED_BAR) writeWithin("card", [eventName(event)], box);
      addEventTarget(event, box);
    }
  };
  return events.length > 0 ? [{ height: MEMBER_ROWS + GAP, label, draw }] : [];
}

/** A member that logged nothing has its title alone, as its silence is evidence too. @returns {Band[]} */
function memberBands() {
  if (view.client || view.webhook) return [];
  const members = data.report.datastores.map(({ name }) => name);
  const groups = members.length > MEMBERS_APART ? [members] : members.map((name) => [name]);
  const all = held.events.filter((event) => isOfMember(event) && isInScope(event));
  return groups.flatMap((names) => {
    const own = all.filter((event) => names.includes(event.log));
    const events = own.filter(({ kind }) => kind === "member");
    const calls = own.filter(({ kind }) => kind === "member_call");
    const title = names.length > 1 ? `All ${names.length} members of the datastore` : names[0];
    return [
      titleBand(own.length > 0 ? title : `${title}: nothing slow is listed`),
      ...memberBand("Events", events, MEMBER_ROWS / 2),
      ...memberBand("Slowest calls", calls, THIN_ROW),
    ];
  });
}

function datastoresTable() {
  if (view.client || view.webhook) return null;
  const megabytes = (/** @type {number | null} */ bytes) => (bytes === null ? "–" : `${(bytes / 1e6).toFixed(1)} MB`);
  const eventLinks = (/** @type {Datastore & OfServer} */ row) =>
    Object.entries(row.event_totals).map(([name, { count }]) =>
      eventsLink(`${words(name)} (${number(count)})`, row, "member", { name, log: row.name }),
    );
  /** @type {Column<Datastore & OfServer>[]} */
  const columns = [
    ["Member", "", (row) => row.name],
    ["Version", "", (row) => sentences(row.kind, row.version)],
    ["Size", "number", (row) => megabytes(row.size_bytes)],
    ["Slow calls", "number", (row) => eventsLink(number(row.slow_calls.count), row, "member_call", { log: row.name })],
    ["Longest", "number", ({ slow_calls: calls }) => (calls.count > 0 ? duration(calls.longest_seconds) : "–")],
    ["Events", "prose", (row) => make("span", "", ...withCommas(eventLinks(row)))],
  ];
  const rows = data.report.datastores.map((member) => ({ ...member, server: NO_SERVER }));
  return tableSection("Datastore", rows, columns);
}
