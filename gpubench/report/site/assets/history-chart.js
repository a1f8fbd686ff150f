// A case's history. Along x are the branch's commits, measured or not.
"use strict";

const MOST_MARKERS = 600; // beyond this, a line alone is clearer and quicker
const MOST_LABELS = 10;

/** `lines` is a list of {track, testCase, points}, the page's own first. */
function historyChart(lines, metricKey, selected) {
  const { commits } = lines[0].track.branch;
  const draw = (element) => {
    const range = zoomRange(lines);
    const [traces, layout] = historyFigure(lines, metricKey, range, selected, element.clientWidth);
    return showFigure(element, traces, layout);
  };
  return plot("The case's history. The table of results below holds the same points.", async (element) => {
    await draw(element);
    element.on("plotly_click", ({ points: [{ customdata }] }) => customdata && go({ at: customdata }));
    element.on("plotly_relayout", (event) => {
      if ("xaxis.autorange" in event) go({ from: null, to: null });
      if (!("xaxis.range[0]" in event)) return;
      const inside = commits.filter(({ depth }) => depth >= event["xaxis.range[0]"] && depth <= event["xaxis.range[1]"]);
      if (inside.length > 1) go({ from: inside[0].short, to: inside.at(-1).short });
    });
  });
}

/** The first and last depth in view. */
function zoomRange(lines) {
  const { branch } = lines[0].track;
  const depthOf = (name) => parameter(name) && findCommit(branch, parameter(name))?.depth;
  const ends = (index) => lines.map(({ points }) => points.at(index).commit.depth);
  return [depthOf("from") ?? Math.min(...ends(0)), depthOf("to") ?? Math.max(...ends(-1))].sort((a, b) => a - b);
}

function historyFigure(lines, metricKey, [first, last], selected, width) {
  const [own] = lines;
  const metric = metricOf(own.testCase, metricKey);
  const typical = own.points.findLast((point) => point.value > 0)?.value;
  const [unit, size] = metric.unit === "seconds" ? timeUnit(typical) : [metric.unit, 1];
  const isVisible = ({ depth }) => depth >= first && depth <= last;
  const drawn = lines.map((line) => {
    const { of } = metricOf(line.testCase, metricKey);
    return { ...line, y: (value) => of(value) / size, visible: line.points.filter((point) => isVisible(point.commit)) };
  });
  const traces = drawn.flatMap((line, index) => lineTraces(line, index, metricKey, lines.length > 1));
  const marks = [...eventMarks(own, isVisible, (last - first) * (70 / width)), stepMarks(drawn[0], isVisible, (last - first) * (45 / width))];
  const margin = Math.max(0.6, (last - first) / 80);
  const title = metric.key === "value" ? [metric.label, unit && `(${unit})`].filter(Boolean).join(" ") : metric.label + (unit === "%" ? " (%)" : "");
  return [traces, {
    showlegend: true,
    shapes: [...marks.flatMap((mark) => mark.shapes ?? []), ...(selected ? [verticalLine(selected.commit.depth, "accent", "solid", 0.35, 6)] : [])],
    annotations: marks.flatMap((mark) => mark.annotations),
    xaxis: { range: [first - margin, last + margin], showgrid: false, showline: true, ...commitTicks(own.track.branch.commits.filter(isVisible), width) },
    yaxis: { title: { text: plain(title), standoff: 8 }, range: valueRange(drawn), fixedrange: true, exponentformat: "SI" },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  }];
}

function lineTraces({ track, testCase, visible, y }, index, metricKey, isOverlaid) {
  const { color, symbol } = seriesStyle(index);
  const { text } = metricOf(testCase, metricKey);
  const measured = visible.filter((point) => Number.isFinite(y(point.value)));
  const failed = visible.filter(isFailure);
  const unverified = (point) => point.verified === false;
  const at = (points, describe) => ({
    x: points.map((point) => point.commit.depth),
    customdata: points.map((point) => point.commit.short),
    text: points.map((point) => `<b>${plain(describe(point))}</b><br>${point.commit.short} · ${day(point.commit.date)}<br>${plain(point.commit.subject, 60)}`),
    hoverinfo: "text",
  });
  const depthOf = (position) => track.branch.commits[position].depth;
  const named = (name) => ({ name, showlegend: index === 0 });
  const dots = (points, name, marker) => points.length > 0 && {
    ...at(points, (point) => text(point.value) + (unverified(point) ? ", unverified" : "")),
    y: points.map((point) => y(point.value)),
    ...name,
    mode: points.length > MOST_MARKERS && marker === symbol ? "lines" : "markers",
    line: { color, width: 1 },
    marker: { color, symbol: marker, size: measured.length > 150 ? 4 : 7 },
    opacity: measured.length > 150 ? 0.55 : 0.85,
  };
  const ownName = isOverlaid ? plain(machineLabel(track), 40) : "Median";
  return [
    ...[...groupBy(measured.filter((point) => point.low > 0 && point.high > 0), (point) => point.method).values()].map((points, order) => ({
      x: [...points, ...points.toReversed()].map((point) => point.commit.depth),
      y: [...points.map((point) => y(point.low)), ...points.map((point) => y(point.high)).reverse()],
      name: "Quartiles", showlegend: index === 0 && order === 0,
      fill: "toself", fillcolor: color, opacity: 0.16, mode: "none", hoverinfo: "skip",
    })),
    dots(measured.filter((point) => !unverified(point)), { name: ownName }, symbol),
    dots(measured.filter(unverified), { name: isOverlaid ? `${ownName}, unverified` : "Unverified" }, `${symbol}-open`),
    testCase.stretches.length > 0 && {
      x: testCase.stretches.flatMap((stretch) => [...stretch.flatMap(([from, to]) => [depthOf(from) - 0.5, depthOf(to) + 0.5]), null]),
      y: testCase.stretches.flatMap((stretch) => [...stretch.flatMap(([, , level]) => [y(level), y(level)]), null]),
      ...named("Level"), mode: "lines", line: { color: isOverlaid ? color : colour("text"), width: 1.5 }, hoverinfo: "skip",
    },
    failed.length > 0 && {
      ...at(failed, (point) => `${point.status}: ${point.reason}`),
      y: failed.map(() => 0.035 * (index + 1)), yaxis: "y2",
      name: isOverlaid ? `${ownName}, failed` : "Failed", mode: "markers", marker: { symbol: "x", size: 9, color: isOverlaid ? color : colour("bad") },
    },
  ].filter(Boolean);
}

/** Never narrower than a few percent, or noise would look like news. */
function valueRange(lines) {
  const values = lines.flatMap(({ visible, y }) => visible.map((point) => y(point.value))).filter(Number.isFinite).sort((a, b) => a - b);
  if (!values.length) return [0, 1];
  const [low, high] = [values[0], values.at(-1)];
  const margin = Math.max((high - low) * 0.15, Math.abs(high) * 0.015) || 1;
  return [low >= 0 ? Math.max(low - margin, -margin / 4) : low - margin, high + margin];
}

function commitTicks(commits, width) {
  const gap = (commits.at(-1).depth - commits[0].depth) * (150 / width);
  const ticks = spacedOut(commits, gap);
  return { tickvals: ticks.map((commit) => commit.depth), ticktext: ticks.map((commit) => `${commit.short}<br>${day(commit.date)}`), tickangle: 0 };
}

/** Those of `items`, by their `depth`, that leave room for a label. The newest wins. */
function spacedOut(items, gap) {
  const kept = [];
  for (const item of items.toReversed()) if (!kept.length || kept.at(-1).depth - item.depth >= gap) kept.push(item);
  return kept;
}

function verticalLine(x, shade, dash, opacity = 0.8, width = 1) {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", opacity, line: { color: colour(shade), dash, width } };
}

/** Tags above the chart, and changes of driver, library or method inside it. */
function eventMarks({ track, points }, isVisible, gap) {
  const measured = points.filter((point) => point.status === "ok");
  const changes = measured.slice(1).flatMap((point, index) => {
    const before = measured[index];
    const differs = (name) => before.notes[name] && point.notes[name] && before.notes[name] !== point.notes[name];
    const names = [differs("driver") && `driver ${point.notes.driver}`, differs("library") && point.notes.library, before.method !== point.method && "new method"];
    const name = names.filter(Boolean).join(", ");
    return name && isVisible(point.commit) ? [{ name, depth: point.commit.depth - 0.5 }] : [];
  });
  const marks = (events, shade, dash, place, room) => ({
    shapes: spacedOut(events, gap / 12).map((event) => verticalLine(event.depth, shade, dash)),
    annotations: spacedOut(events, room).map((event) => (
      { x: event.depth, yref: "paper", y: 1, text: plain(event.name, 32), showarrow: false, font: { size: 11, color: colour(shade) }, ...place }
    )),
  });
  return [
    marks(track.branch.tags.filter(isVisible), "faint", "dot", { yanchor: "bottom" }, gap),
    marks(changes, "event", "dash", { yanchor: "top", xanchor: "right", textangle: -90 }, gap / 4),
  ];
}

function stepMarks({ track, testCase, y }, isVisible, gap) {
  const steps = testCase.stretches.flatMap((stretch) => stretch.slice(1).map(([first, , level], index) => (
    { depth: track.branch.commits[first].depth, level, before: stretch[index][2] }
  )));
  const annotations = spacedOut(steps.filter(isVisible).sort((a, b) => a.depth - b.depth), gap).slice(0, MOST_LABELS).map(({ depth, level, before }) => {
    const ratio = ratioOf(testCase, before, level);
    const shade = colour(!testCase.better ? "faint" : ratio > 1 ? "bad" : "good");
    const word = testCase.better && (testCase.better === "higher" || y(2) < y(1)) ? (ratio > 1 ? " slower" : " faster") : "";
    return {
      x: depth, y: y(level), ax: -26, ay: y(level) > y(before) ? -24 : 24, text: `<b>${percent(ratio)}</b>${word}`,
      font: { color: shade }, arrowcolor: shade, arrowwidth: 1, arrowhead: 0, standoff: 3, bgcolor: colour("panel"),
    };
  });
  return { annotations };
}
