// Each case's rate against its arithmetic intensity, under the device's limits.
"use strict";

function isOnRoofline(testCase) {
  return Boolean(testCase.tflops && testCase.traffic && testCase.value);
}

/** Flops per byte. */
function intensity(testCase) {
  return (1000 * testCase.tflops) / testCase.traffic;
}

function rooflinePage(track) {
  const cases = track.cases.filter(isOnRoofline);
  const rate = (testCase) => testCase.tflops / testCase.value;
  const limit = (testCase) => testCase.peak && (testCase.roofTflops < (intensity(testCase) * track.bytesPerS) / 1e12 ? "arithmetic" : "bandwidth");
  const columns = [
    { key: "case", label: "Case", cell: (row) => caseLink(row.id), sortBy: (row) => row.id },
    { key: "intensity", label: "Flops per byte", numeric: true, minor: true, cell: (row) => figure(intensity(row)), sortBy: intensity },
    { key: "rate", label: "TFLOP/s", numeric: true, cell: (row) => figure(rate(row)), sortBy: rate },
    track.bytesPerS && { key: "peak", label: "Of peak", numeric: true, cell: (row) => metricOf(row, "peak")?.text(row.value) ?? NOTHING, sortBy: (row) => row.peak && row.peak / row.value },
    track.bytesPerS && { key: "limit", label: "Limited by", minor: true, cell: (row) => limit(row) || NOTHING, sortBy: limit },
  ];
  const device = `${track.device || track.machine}${track.isCpu ? " (CPU)" : ""}`;
  const roofs = track.bytesPerS ? "The roofs are the card's stated peaks." : "Its peaks are not known, so there are no roofs; give them under card in the suite.";
  return [
    h("div.title", h("h1", "Roofline"), h("p.hint", `The newest result of each case on ${device}. ${roofs}`)),
    cases.length
      ? h("div.panel", rooflineChart(track, cases), table("cases", columns.filter(Boolean), cases, { order: "-rate", size: 10 }))
      : empty("No case here counts both its flops and its bytes."),
  ];
}

function rooflineChart(track, cases) {
  return plot("The roofline. The table below holds the same points.", async (element) => {
    const points = [...groupBy(cases, (one) => [one.benchmark, one.dtype].filter(Boolean).join(" "))].map(([name, members], index) => ({
      name: plain(name, 50), x: members.map(intensity), y: members.map((one) => one.tflops / one.value),
      customdata: members.map((one) => one.id),
      text: members.map((one) => `<b>${quantity(one.tflops / one.value, "TFLOP/s")}</b><br>${plain(one.id)}`), hoverinfo: "text",
      mode: "markers", marker: { ...seriesStyle(index), size: 8, opacity: 0.8 },
    }));
    const axis = (text) => ({ type: "log", dtick: 1, exponentformat: "none", title: { text } });
    await showFigure(element, [...roofTraces(track, cases), ...points], { showlegend: true, xaxis: axis("Flops per byte"), yaxis: axis("TFLOP/s") });
    openCaseOnClick(element);
  });
}

function roofTraces(track, cases) {
  if (!track.bytesPerS) return [];
  const slope = track.bytesPerS / 1e12;
  const roofs = groupBy(cases.filter((one) => one.roofTflops), (one) => Number(one.roofTflops.toPrecision(5)));
  const intensities = [...cases.map(intensity), ...[...roofs.keys()].map((roof) => roof / slope)].sort((a, b) => a - b);
  const [left, right] = [intensities[0] / 2, intensities.at(-1) * 2];
  const top = roofs.size ? Math.max(...roofs.keys()) / slope : right;
  const line = (x, y, text, textposition) => ({
    x, y, text, textposition, mode: "lines+text", showlegend: false, hoverinfo: "skip",
    line: { color: colour("faint"), width: 1.5 }, textfont: { color: colour("faint") },
  });
  const middle = Math.sqrt(left * top);
  return [
    line([left, middle, top], [left, middle, top].map((x) => x * slope), ["", `${figure(1000 * slope)} GB/s  `, ""], "top left"),
    ...[...roofs].map(([roof, members]) => {
      const types = [...new Set(members.map((one) => one.dtype))].join(", ");
      return line([roof / slope, right], [roof, roof], ["", plain(`${types} ${figure(roof)} TFLOP/s`)], "top left");
    }),
  ];
}
