// Plotly, loaded only by the pages that draw with it, and dressed in the site's colours.
"use strict";

const SERIES_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "star", "hexagon"];
const pendingPlots = new WeakMap();

/** An element that calls `draw(element)` once it is in the page and Plotly is there. */
function plot(label, draw) {
  const element = h("div.plot", { role: "img", "aria-label": label });
  pendingPlots.set(element, draw);
  return element;
}

async function drawPlots(root) {
  for (const element of root.querySelectorAll(".plot")) {
    try {
      await once("plotly", () => loadScript("plotly.min.js"));
    } catch (error) {
      fill(element, empty(error.message));
      continue;
    }
    if (element.isConnected) await pendingPlots.get(element)(element);
  }
}

function discardPlots(root) {
  for (const element of root.querySelectorAll(".js-plotly-plot")) Plotly.purge(element);
}

function showFigure(element, traces, { xaxis, yaxis, ...layout }) {
  const [text, faint, line, panel] = ["text", "faint", "line", "panel"].map(colour);
  const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, tickfont: { color: faint } };
  return Plotly.react(element, traces, {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: text },
    margin: { l: 8, r: 12, t: 28, b: 8 },
    hovermode: "closest",
    hoverlabel: { bgcolor: panel, bordercolor: faint, font: { color: text }, align: "left" },
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must still scroll the page
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...layout,
  }, { displayModeBar: false, responsive: true, showTips: false, doubleClick: "autosize" });
}

function seriesStyle(index) {
  return { color: colour(`series-${index % 6}`), symbol: SERIES_SYMBOLS[index % SERIES_SYMBOLS.length] };
}

/** Plotly reads a subset of HTML in every label. */
function plain(text, longest = 90) {
  const cut = text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
  return cut.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** For traces whose `customdata` holds case ids. */
function openCaseOnClick(element) {
  element.on("plotly_click", ({ points: [{ customdata }] }) => customdata && (location.hash = link("case", { id: customdata })));
}
