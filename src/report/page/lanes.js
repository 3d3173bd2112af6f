// An apiserver's bands on the timeline: its stalls, its events, the density of its requests, and bars for the listed.

const STALL_ROW = 18;
const MARK_ROW = 16;
const STRIP = 30;
const GAP = 6;
const COLUMN_WIDTH = 4;
const THIN_ROW = 2;
/** A lower bar has no room for words. */
const LABELLED_BAR = 10;

/** @typedef {(row: OfServer) => boolean} Belongs */

/**
 * @param {Belongs} belongs
 * @param {() => number} bottom Stalls and starts run down through the other bands.
 * @returns {Band[]}
 */
function stallBand(belongs, bottom) {
  const stalls = stallsInScope().filter(belongs);
  const starts = held.events.filter((event) => event.kind === "start" && belongs(event) && isInScope(event));
  const draw = (/** @type {number} */ y) => {
    // Where not every stall is listed, the rest are known by their cells.
    for (const cell of shownCells(held.marks).filter((own) => own.lane === "stall" && belongs(own) && isInView(own)))
      fillFaintly("critical", boxOf(cell, y, STALL_ROW - GAP, 2));
    for (const stall of stalls.filter(isInView)) drawStall(stall, boxOf(stall, y, bottom() - y, 2));
    let labelled = 0;
    for (const start of starts.filter(isInView)) {
      const x = xOf(start.from);
      fill("text", { x, y, width: 1.5, height: bottom() - y });
      if (x > labelled) write("text", "start", x + 4, y + 11);
      labelled = x + 32;
      addEventTarget(start, { x, y, width: 30, height: STALL_ROW });
    }
  };
  if (stalls.length + starts.length === 0) return [];
  return [{ height: STALL_ROW, label: stalls.length > 0 ? "Stalls" : "Starts", draw }];
}

/** @param {Stall & Span} stall @param {Box} box */
function drawStall(stall, box) {
  fill("stall", box);
  fill("critical", { ...box, height: 3 });
  writeWithin("critical", [duration(stall.seconds)], { ...box, y: box.y + 3, height: STALL_ROW - 3 });
  const tip = () =>
    `Stall of ${duration(stall.seconds)} at ${fineClock(stall.from)}, cause ${stall.cause}\n` +
    `Held ${counted(stall.requests, "request")}: ${stall.clients.join(", ")}`;
  targets.push({ box, tip, act: () => show(openStall(stall)) });
}

/** Cells count all clients, resources and webhooks of the report. @template T @param {T[]} cells */
const shownCells = (cells) => (isNameUnapplied() ? [] : cells);

/** @param {EventItem} event @param {Box} box */
function addEventTarget(event, box) {
  const tip = () => `${eventTitle(event)} at ${fineClock(event.to)}\n${event.text}`;
  const act = () => {
    const isListed = showsEvents() && listedRows().includes(event);
    show({ ...(isListed ? {} : { ...NO_FILTERS, events: event.kind }), selected: event.key });
    revealDetail();
  };
  targets.push({ box, tip, act });
}

/** @param {string} label @param {EventItem[]} events @param {typeof held.marks} cells @returns {Band} */
function markBand(label, events, cells) {
  const draw = (/** @type {number} */ y) => {
    const boxAt = (/** @type {Span} */ own) => boxOf(own, y + 2, MARK_ROW - 4, 4);
    for (const cell of cells.filter(isInView)) {
      const kind = eventKind(cell.of ?? cell.lane);
      fillFaintly(kind.color, boxAt(cell));
      const tip = () => `${number(cell.count)} × ${kind.noun} at ${clock(cell.from)}\n${cell.name}`;
      targets.push({ box: boxAt(cell), tip, act: () => show({ ...NO_FILTERS, ...around(cell), events: "all" }) });
    }
    for (const event of events.filter(isInView)) {
      if (event.key === view.selected) outline(boxAt(event));
      fill(eventColor(event), boxAt(event));
      addEventTarget(event, boxAt(event));
    }
  };
  return { height: MARK_ROW, label, draw };
}

/** @param {Belongs} belongs */
function markBands(belongs) {
  const events = held.events.filter((event) => belongs(event) && isInScope(event));
  // Cells stand in for the events that are counted and not listed.
  const unlisted = new Set(held.leftOut.filter(belongs).map(({ kind }) => eventKind(kind).row));
  const rowOf = (/** @type {Cell} */ cell) => eventKind(cell.of ?? cell.lane).row;
  const isOfEvents = (/** @type {Cell} */ cell) => belongs(cell) && cell.lane !== "stall";
  const cells = shownCells(held.marks).filter((cell) => isOfEvents(cell) && unlisted.has(rowOf(cell)));
  const rows = new Set(events.map((event) => eventKind(event.kind).row).filter(Boolean));
  return [...rows].sort().map((row) => {
    const ownEvents = events.filter((event) => eventKind(event.kind).row === row);
    const ownCells = cells.filter((cell) => rowOf(cell) === row);
    return markBand(row, ownEvents, ownCells);
  });
}

/** @typedef {{key: string, color: string, noun: string}} Series */

/**
 * The counts of each series, by column.
 * @param {typeof held.density} cells
 * @param {Series[]} series
 * @param {number} step
 */
function densityColumns(cells, series, step) {
  /** @type {Map<number, number[]>} */
  const columns = new Map();
  for (const { from, count, lane, of } of cells) {
    // Times have lost what is finer than a millisecond, which must not move a cell into the one before.
    const index = Math.floor((from + 1) / step);
    if (!isInView({ from: index * step, to: (index + 1) * step })) continue;
    const counts = columns.get(index) ?? series.map(() => 0);
    counts[series.findIndex(({ key }) => key === lane || key === of)] += count;
    columns.set(index, counts);
  }
  return columns;
}

/**
 * Counts in columns, at the time at which requests ended.
 * @param {string} label @param {typeof held.density} cells @param {Series[]} series
 * @param {boolean} isStacked Else each series is a part of the first.
 * @returns {Band[]}
 */
function densityBand(label, cells, series, isStacked) {
  const draw = (/** @type {number} */ y) => {
    const cell = data.timeline.density.cell_seconds * 1000;
    const step = cell * Math.ceil((timeAt(GUTTER + COLUMN_WIDTH) - span.from) / cell);
    const columns = densityColumns(cells, series, step);
    const totalOf = (/** @type {number[]} */ counts) =>
      isStacked ? counts.reduce((sum, one) => sum + one) : counts[0];
    const scale = (STRIP - 4) / Math.max(...[...columns.values()].map(totalOf));
    fill("line", { x: GUTTER, y: y + STRIP, width: plotWidth, height: 1 });
    for (const [index, counts] of columns) {
      const box = boxOf({ from: index * step, to: (index + 1) * step }, y, STRIP, 2);
      let base = y + STRIP;
      for (const [place, count] of counts.entries()) {
        const height = count > 0 ? Math.max(count * scale, 2) : 0;
        fill(series[place].color, { x: box.x, y: base - height, width: box.width - 1, height });
        if (isStacked || place > 0) base -= height;
      }
      const told = counts.flatMap((count, place) => (count > 0 ? `${number(count)} ${series[place].noun}` : []));
      targets.push({ box, tip: () => `In ${duration(step / 1000)} from ${clock(index * step)}\n${told.join("\n")}` });
    }
  };
  return cells.length > 0 ? [{ height: STRIP + GAP, label, draw }] : [];
}

/** @param {Belongs} belongs */
function densityBands(belongs) {
  const own = shownCells(held.density).filter(belongs);
  const served = own.filter((cell) => cell.lane !== "slow");
  const servedSeries = [
    { key: "served", color: "other", noun: "in all" },
    { key: "throttled", color: "warning", noun: "throttled (429)" },
    { key: "errors", color: "critical", noun: "failed (5xx)" },
  ];
  const slow = own.filter((cell) => cell.lane === "slow" && isShownKind(cell.of ?? ""));
  const slowSeries = CAUSES.map((cause) => ({ key: cause, color: cause, noun: `slow, cause ${cause}` }));
  return [
    ...densityBand("All requests", served, servedSeries, false),
    ...densityBand("All slow", slow, slowSeries, true),
  ];
}

/** Gives each bar the first row in which it touches no other. @param {Span[]} bars By time. */
function rowsOfBars(bars) {
  /** @type {number[]} */
  const ends = [];
  return bars.map((item) => {
    const { x, width } = boxOf(item, 0, 0, 2);
    const free = ends.findIndex((end) => end < x);
    const row = free < 0 ? ends.length : free;
    ends[row] = x + width + 1;
    return row;
  });
}

/**
 * @param {Span[]} bars By time.
 * @param {number} y
 * @param {number} height
 * @param {number} lowest A row's least height.
 */
function stackedBoxes(bars, y, height, lowest) {
  const rows = rowsOfBars(bars);
  const pitch = Math.min(Math.max(Math.floor(height / (Math.max(0, ...rows) + 1)), lowest), 16);
  // Past the last row that fits, bars lie over the first.
  return bars.map((bar, index) => boxOf(bar, y + (rows[index] % Math.floor(height / pitch)) * pitch, pitch - 1, 2));
}

/** @param {Item[]} bars By time. @param {number} height @returns {Band} */
function barBand(bars, height) {
  const draw = (/** @type {number} */ y) => {
    const isListed = stallFilter();
    for (const [index, box] of stackedBoxes(bars, y, height, THIN_ROW).entries()) {
      const item = bars[index];
      const label = `${item.name}  ${item.client}`;
      if (item.key === view.selected) outline(box);
      if (isListed(item)) fill(item.kind, box);
      else fillFaintly(item.kind, box);
      if (box.height >= LABELLED_BAR) writeWithin(isListed(item) ? "card" : "dim", [label, item.name], box);
      const tip = () =>
        `${label}\n${duration(item.seconds)} from ${fineClock(item.from)}${item.cause ? `, cause ${item.cause}` : ""}`;
      const act = () => {
        show({ events: "", about: "", selected: item.key });
        revealDetail();
      };
      targets.push({ box, tip, act });
    }
  };
  return { height, label: "Requests", draw };
}
