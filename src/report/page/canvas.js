// The timeline's canvas: where a time lies on it, and how to draw there.

/** The width of the labels on the left. */
const GUTTER = 92;

const canvas = control("timeline", HTMLCanvasElement);
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{height: number, label?: string, draw: (y: number) => void}} Band */
/** What the pointer can meet; later ones lie on top. @type {{box: Box, tip: () => string, act?: () => void}[]} */
let targets = [];
let plotWidth = 0;
/** @type {Map<string, string>} */
const inks = new Map();

/** @param {number} time */
const xOf = (time) => GUTTER + ((time - span.from) / (span.to - span.from)) * plotWidth;
/** @param {number} x */
const timeAt = (x) => span.from + ((x - GUTTER) / plotWidth) * (span.to - span.from);

/** @param {number} height */
function clearCanvas(height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  targets = [];
  plotWidth = Math.max(canvas.clientWidth - GUTTER, 1);
  inks.clear();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
}

/** @param {string} color A variable of the style sheet. */
function useInk(color) {
  if (!inks.has(color)) inks.set(color, getComputedStyle(canvas).getPropertyValue(`--${color}`));
  pen.fillStyle = inks.get(color) ?? "";
}

/** @param {string} color @param {Box} box */
function fill(color, { x, y, width, height }) {
  useInk(color);
  pen.fillRect(x, y, width, height);
}

/** Draws what is only the background of the reader's choice. @param {string} color @param {Box} box */
function fillFaintly(color, box) {
  pen.globalAlpha = 0.25;
  fill(color, box);
  pen.globalAlpha = 1;
}

/** @param {Box} box */
function outline({ x, y, width, height }) {
  fill("text", { x: x - 2, y: y - 1.5, width: width + 4, height: height + 3 });
}

/** @param {string} color @param {string} text @param {number} x @param {number} y */
function write(color, text, x, y) {
  useInk(color);
  pen.fillText(text, x, y);
}

/** Writes the first of the texts that fits. @param {string} color @param {string[]} texts @param {Box} box */
function writeWithin(color, texts, box) {
  const shortest = 24;
  const fitting = box.width > shortest && texts.find((text) => pen.measureText(text).width + 6 < box.width);
  if (fitting) write(color, fitting, box.x + 3, box.y + box.height / 2 + 0.5);
}

/** @param {Span} own @param {number} y @param {number} height @param {number} narrowest @returns {Box} */
function boxOf(own, y, height, narrowest) {
  const x = Math.min(Math.max(xOf(own.from), GUTTER), GUTTER + plotWidth - narrowest);
  return { x, y, width: Math.max(Math.min(xOf(own.to), GUTTER + plotWidth) - x, narrowest), height };
}
