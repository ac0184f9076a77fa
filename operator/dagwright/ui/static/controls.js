// Dialogs, the graph's zoom, and the keyboard.

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const SMALLEST_FIT = 0.7;
let scale = 1;

function zoom(to) {
  const graph = document.querySelector(".graph");
  if (!graph) return;
  scale = Math.min(Math.max(to, 0.1), 2);
  graph.setAttribute("width", graph.viewBox.baseVal.width * scale);
  graph.setAttribute("height", graph.viewBox.baseVal.height * scale);
}

function fittingScale(canvas) {
  const { width, height } = canvas.querySelector(".graph").viewBox.baseVal;
  const padding = 2 * parseFloat(getComputedStyle(canvas).padding);
  const tallest = parseFloat(getComputedStyle(canvas).maxHeight);
  return Math.min(1, (canvas.offsetWidth - padding - 1) / width, (tallest - padding - 1) / height);
}

const canvas = document.querySelector(".canvas");
if (canvas) {
  zoom(Math.max(fittingScale(canvas), SMALLEST_FIT));
  const [frame, focus] = [canvas, canvas.querySelector("[data-focus]")].map((part) => part.getBoundingClientRect());
  canvas.scrollBy(focus.x + focus.width / 2 - frame.x - frame.width / 2, focus.y - frame.y - frame.height / 2);
  // The graph may begin below the fold, under a run's banners.
  if (canvas.querySelector(".match")) {
    canvas.closest(".card").scrollIntoView({ block: "nearest" });
    canvas.querySelector("[data-focus]").scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

// A match in a log, whose lines may be long.
document.getElementById("match")?.scrollIntoView({ block: "nearest" });

// A grid is one tab stop, and the arrow keys move within it.
function step(link, [down, right]) {
  const cell = link.closest("td, th");
  const { rows } = cell.closest("table");
  let [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
  for (let found; (found = rows[(row += down)]?.cells[(column += right)]); ) {
    if (found.querySelector("a")) return found.querySelector("a").focus();
  }
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  const search = event.key === "/" && document.querySelector("input[type=search]");
  if (search) search.focus();
  else if (event.key in STEPS && event.target.matches(".grid a")) step(event.target, STEPS[event.key]);
  else return;
  event.preventDefault();
});

// The notice is in the address, from which a refresh would bring it back.
function dismissNotice() {
  const address = new URL(location);
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
  document.getElementById("notice").remove();
}

addEventListener("click", ({ target }) => {
  const { opens, closes, dismisses, zoom: factor } = target.closest("button")?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes) document.getElementById(closes).close();
  if (dismisses !== undefined) dismissNotice();
  if (factor) zoom(factor === "fit" ? fittingScale(document.querySelector(".canvas")) : scale * factor);
});

// A second click while the first is on its way must not act twice.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => [...document.forms].forEach((form) => (form.ariaBusy = null)));
addEventListener("refreshed", () => zoom(scale));
