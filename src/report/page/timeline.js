// Lays the timeline's bands out, and draws them under one axis.

const AXIS = 22;
const TITLE = 20;
/** More apiservers than this share their bands until one is chosen. */
const SERVERS_APART = 4;
const MEMBERS_APART = 5;
/** The seconds between two ticks. */
const TICKS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400,
];

/** @param {number} height */
function drawAxis(height) {
  const least = ((span.to - span.from) / plotWidth) * (isOneDay ? 90 : 130);
  const step = TICKS.map((seconds) => seconds * 1000).find((tick) => tick >= least) ?? Math.ceil(least / DAY) * DAY;
  const second = Math.floor(span.from / 1000) * 1000;
  const offset = Date.parse(`${dateAndTime(second).replace(" ", "T")}Z`) - second;
  for (let time = Math.ceil((span.from + offset) / step) * step - offset; time < span.to; time += step) {
    const x = Math.round(xOf(time));
    const label = step < 1000 ? fineClock(time) : clock(time);
    fill("line", { x, y: 4, width: 1, height });
    if (x + 4 + pen.measureText(label).width < GUTTER + plotWidth) write("dim", label, x + 4, 10);
  }
}

/**
 * The axis reaches beyond an open incident and the scope does not, so lanes may be empty there.
 * @param {number} height
 */
function shadeBeyondIncident(height) {
  const incident = chosenIncident();
  if (!incident) return;
  const sides = [
    { from: span.from, to: incident.from },
    { from: incident.to, to: span.to },
  ];
  for (const side of sides.filter(({ from, to }) => from < to)) {
    const box = boxOf(side, 0, height, 0);
    fill("page", box);
    targets.push({ box, tip: () => "Outside the incident's scope" });
  }
}

/** @param {string} title @returns {Band} */
function titleBand(title) {
  const draw = (/** @type {number} */ y) => {
    fill("line", { x: 0, y, width: GUTTER + plotWidth, height: TITLE - 2 });
    write("text", title, 4, y + 9);
  };
  return { height: TITLE, draw };
}

/** @param {Band[]} bands */
const heightOf = (bands) => bands.reduce((sum, band) => sum + band.height, AXIS);

/** The bands of each apiserver, or of all together. */
function layOut() {
  const incident = chosenIncident();
  const isShown = (/** @type {OfServer} */ row) => isOfServer(row) && (!incident || hitServerOf(incident, row));
  const shown = data.report.apiservers.map((_, server) => ({ server })).filter(isShown);
  const groups = shown.length > SERVERS_APART ? [shown] : shown.map((server) => [server]);
  const bars = matchingItems().filter(isInView);
  const barsHeight = groups.length > 1 ? 72 : 192;
  const bands = incidentBand();
  for (const group of groups) {
    const servers = new Set(group.map(({ server }) => server));
    const belongs = (/** @type {OfServer} */ { server }) => servers.has(server);
    const title = group.length > 1 ? `All ${group.length} apiservers` : serverName(group[0]);
    if (data.logs.length + data.report.datastores.length > 1) bands.push(titleBand(title));
    let bottom = 0;
    bands.push(...stallBand(belongs, () => bottom), ...markBands(belongs), ...densityBands(belongs));
    if (held.items.some(belongs)) bands.push(barBand(bars.filter(belongs), barsHeight));
    bottom = heightOf(bands);
  }
  bands.push(...memberBands());
  const others = markBands(({ server }) => server === NO_SERVER);
  return others.length > 0 ? [...bands, titleBand("Controllers"), ...others] : bands;
}

function paintTimeline() {
  const bands = layOut();
  const height = heightOf(bands) + GAP;
  clearCanvas(height);
  shadeBeyondIncident(height);
  drawAxis(height);
  let y = AXIS;
  for (const band of bands) {
    write("dim", band.label ?? "", 0, y + Math.min(band.height / 2, 16));
    band.draw(y);
    y += band.height;
  }
  update(part("range"), `${fineClock(span.from)} to ${fineClock(span.to)} (${duration((span.to - span.from) / 1000)})`);
}

/** The boxes that switch each kind of request on and off. */
function paintKinds() {
  const isPresent = (/** @type {string} */ kind) =>
    held.items.some((item) => item.kind === kind) || held.density.some((cell) => cell.of === kind);
  const labels = WORK_KINDS.filter(isPresent).map((kind) => {
    const box = make("input", "");
    box.type = "checkbox";
    box.value = kind;
    box.checked = isShownKind(kind);
    return make("label", kind, box, workKindName(kind));
  });
  update(part("kinds"), ...labels);
}
