// Cases that differ only in size: an M × N map for GEMMs, and bandwidth against size for memory.
"use strict";

async function sweepsPage(track) {
  const [atName, baseName] = [parameter("at", ""), parameter("base", "")];
  const [at, base] = await Promise.all([atName, baseName].map((name) => name && loadSnapshot(track, name)));
  const cells = (atName ? [...(at?.points.values() ?? [])] : newestPoints(track)).filter((point) => point.testCase.sweep);
  const [gemms, memories] = ["mnk", "bytes"].map((key) => cells.filter((point) => point.testCase[key]));
  return [
    h("div.title", h("h1", "Sweeps"), h("p.hint", `Cases that differ only in size, on ${machineLabel(track)}.`)),
    h("div.panel.pickers",
      commitPicker(track, "at", "Commit", atName, at, "Left empty: the newest result of each case."),
      gemms.length > 0 && commitPicker(track, "base", "Against", baseName, base, "Name a commit to see each shape's change."),
    ),
    gemms.length > 0 && gemmSection(track, gemms, base),
    memories.length > 0 && bandwidthSection(track, memories),
    !cells.length && empty("There are no GEMM or memory cases here."),
  ];
}

function newestPoints(track) {
  return track.cases.map((testCase) => ({ testCase, value: testCase.value ?? NaN, status: testCase.status, method: testCase.method }));
}

/** A sweep makes one map, or one per K where an M and N come with several. The largest go first. */
function gemmMaps(points) {
  const maps = [...groupBy(points, (point) => point.testCase.sweep)].flatMap(([name, members]) => {
    const isFlat = new Set(members.map(({ testCase }) => `${testCase.mnk.slice(0, 2)}`)).size === members.length;
    return isFlat ? [[name, members]] : [...groupBy(members, ({ testCase }) => `${name}, K = ${testCase.mnk[2]}`)];
  });
  return new Map(maps.sort(([, a], [, b]) => b.length - a.length));
}

function gemmSection(track, points, base) {
  const maps = gemmMaps(points);
  const names = [...maps].map(([name, members]) => [name, `${name} (${members.length})`]);
  const name = choice("map", names);
  const members = maps.get(name);
  const metrics = ["tflops", "peak", "value"].map((key) => metricOf(members[0].testCase, key)).filter(Boolean).map(({ key, label }) => [key, label]);
  const metric = choice("metric", metrics);
  const depths = new Set(members.map(({ testCase }) => testCase.mnk[2]));
  const cell = base ? changeCell(track, base) : rateCell(members, metric);
  return section(
    "GEMM, M × N",
    [depths.size === 1 && `K = ${[...depths][0]}. `, base ? `Time against ${base.commit.short}.` : `${metric === "tflops" ? "In TFLOP/s. " : ""}The stronger the colour, the higher the rate.`],
    [dropdown("Sweep", names, name, (map) => go({ map })), !base && segmented("Metric", metrics, metric, (key) => go({ metric: key }))],
    h("div.panel", gemmGrid(members, cell, depths.size > 1), base && heatLegend()),
  );
}

function rateCell(members, metricKey) {
  const rate = (point) => point.testCase[metricKey === "peak" ? "peak" : "tflops"] / point.value || 0;
  const best = members.reduce((most, point) => Math.max(most, rate(point)), 0);
  return (point) => {
    const metric = metricOf(point.testCase, metricKey);
    return [{ "data-shade": Math.round((5 * rate(point)) / best) }, metricKey === "tflops" ? figure(metric.of(point.value)) : metric.text(point.value)];
  };
}

function changeCell(track, base) {
  return (point) => {
    const { ratio, verdict } = comparePoints(track, point.testCase.id, base.points.get(point.testCase.id), point);
    return [{ "data-heat": ["slower", "faster"].includes(verdict) ? heatOf(ratio) : 0 }, ratio ? percent(ratio) : verdict];
  };
}

function gemmGrid(members, cell, showsDepth) {
  const sizes = (axis) => [...new Set(members.map(({ testCase }) => testCase.mnk[axis]))].sort((a, b) => a - b);
  const byShape = new Map(members.map((point) => [`${point.testCase.mnk.slice(0, 2)}`, point]));
  const draw = (point) => {
    if (!point) return h("td");
    const { id, mnk } = point.testCase;
    const [style, text] = point.status === "ok" ? cell(point) : [{ "data-heat": isFailure(point) ? "failed" : 0 }, point.status.replace("_", " ")];
    return h("td", h("a", { href: link("case", { id }), title: id, ...style }, text, showsDepth && h("small", `K ${mnk[2]}`)));
  };
  // Shapes from a log may share no size, so a page has only the columns that its rows use.
  return paged("map", sizes(0), 40, (rows) => {
    const columns = sizes(1).filter((n) => rows.some((m) => byShape.has(`${m},${n}`)));
    return h("div.scroller", h("table.grid",
      h("thead", h("tr", h("th", "M ↓  N →"), columns.map((n) => h("th", { scope: "col" }, n)))),
      h("tbody", rows.map((m) => h("tr", h("th", { scope: "row" }, m), columns.map((n) => draw(byShape.get(`${m},${n}`)))))),
    ));
  });
}

function bandwidthSection(track, points) {
  const hasCopies = points.some(({ testCase }) => testCase.copied);
  const counts = [["traffic", "Traffic"], ["copied", "Copied"]];
  const counting = hasCopies ? choice("bytes", counts) : "traffic";
  const rate = ({ testCase, value }) => ((counting === "copied" && testCase.copied) || testCase.traffic) / value;
  const measured = points.filter((point) => point.status === "ok").sort((a, b) => a.testCase.bytes - b.testCase.bytes);
  const hint = counting === "copied" ? "A copy within one memory counts each byte once." : "Bytes read plus bytes written; across a link, the bytes that cross it.";
  const columns = [
    { key: "case", label: "Case", cell: ({ testCase }) => caseLink(testCase.id), sortBy: ({ testCase }) => `${testCase.sweep} ${testCase.bytes}` },
    { key: "time", label: "Time", numeric: true, minor: true, cell: (point) => quantity(point.value, "seconds"), sortBy: (point) => point.value },
    ...counts.slice(0, hasCopies ? 2 : 1).map(([key, label]) => {
      const of = ({ testCase, value }) => (testCase[key] ?? NaN) / value;
      return { key, label: `${label} GB/s`, numeric: true, cell: (point) => figure(of(point)), sortBy: of };
    }),
  ];
  return section(
    "Bandwidth against size", hint, hasCopies && segmented("Bytes counted", counts, counting, (key) => go({ bytes: key })),
    h("div.panel", measured.length > 0 && bandwidthChart(track, measured, rate, counting), table("memory", columns, points, { order: "case", size: 8 })),
  );
}

function bandwidthChart(track, points, rate, counting) {
  return plot("Bandwidth against size. The table below holds the same points.", async (element) => {
    const traces = [...groupBy(points, ({ testCase }) => testCase.sweep)].map(([name, members], index) => ({
      name: plain(name, 50), x: members.map(({ testCase }) => testCase.bytes), y: members.map(rate),
      customdata: members.map(({ testCase }) => testCase.id),
      text: members.map((point) => `<b>${figure(rate(point))} GB/s</b><br>${plain(point.testCase.id)}`), hoverinfo: "text",
      mode: "lines+markers", marker: { ...seriesStyle(index), size: 7 }, line: { width: 1.5 },
    }));
    const sizes = [...new Set(points.map(({ testCase }) => testCase.bytes))].map((size) => ({ size, depth: Math.log2(size) }));
    const ticks = spacedOut(sizes, (sizes.at(-1).depth - sizes[0].depth) * (80 / element.clientWidth)).map(({ size }) => size);
    const peak = counting === "traffic" && track.bytesPerS / 1e9;
    await showFigure(element, traces, {
      showlegend: true,
      xaxis: { type: "log", tickvals: ticks, ticktext: ticks.map(bytes), tickangle: 0 },
      yaxis: { title: { text: `GB/s ${counting}` }, rangemode: "tozero", range: peak ? [0, 1.08 * Math.max(peak, ...traces.flatMap(({ y }) => y))] : undefined },
      shapes: peak ? [{
        type: "line", xref: "paper", x0: 0, x1: 1, y0: peak, y1: peak, line: { color: colour("faint"), dash: "dash", width: 1 },
        label: { text: `Peak ${figure(peak)} GB/s`, textposition: "start", yanchor: "bottom", font: { color: colour("faint") } },
      }] : [],
    });
    openCaseOnClick(element);
  });
}
