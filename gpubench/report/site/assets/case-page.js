// One case: its history, its findings, and every result.
"use strict";

const NOTE_LABELS = {
  driver: "Driver", library: "Library", compiler: "Compiler", algorithm: "Algorithm", code_hash: "Code hash", registers: "Registers",
  spill_bytes: "Spilled bytes", shared_bytes: "Shared bytes", clock_mhz: "Clock (MHz)", memory_clock_mhz: "Memory clock (MHz)",
  throttled: "Throttled", other_processes: "Other processes", blas_threads: "BLAS threads", card: "Card",
};

async function casePage(track) {
  const id = parameter("id", "");
  if (!track.caseNumbers.has(id)) throw new Error(`${machineLabel(track)} has no results for “${id}”.`);
  const lineOf = async (one) => ({ track: one, testCase: one.cases[one.caseNumbers.get(id)], points: await loadSeries(one, id) });
  const own = await lineOf(track);
  const entries = site.index.tracks.filter((one) => one.branch === track.branch.name && one.number !== track.number);
  const others = (await Promise.all(entries.map(loadTrack))).filter((one) => one.caseNumbers.has(id));
  const metrics = metricsOf(own.testCase).map(({ key, label }) => [key, label]);
  const metric = choice("metric", metrics);
  const overlaid = await Promise.all(others.filter((one) => parameters().getAll("with").includes(one.machine)).map(lineOf));
  const selected = own.points.find((point) => point.commit.short === parameter("at"));
  const findings = track.branch.findings.filter((one) => one.machine === track.machine && one.changes.some((row) => row.id === id));
  return [
    h("div.title", h("h1.case", caseName(id)), h("p.chips", h("span.hint", machineLabel(track)), caseBadges(own.testCase, caseStates(track).get(id)))),
    caseTiles(own),
    section(
      "History",
      "Drag across the chart to zoom, and click a point for its details.",
      [metrics.length > 1 && segmented("Metric", metrics, metric, (key) => go({ metric: key })), zoomButtons(own.points)],
      h("div.panel",
        others.length > 0 && overlayChoices(others),
        historyChart([own, ...overlaid.filter((line) => metricOf(line.testCase, metric))], metric, selected),
        pointDetails(own, selected ?? own.points.at(-1)),
      ),
    ),
    findings.length > 0 && section("Findings", null, null, h("div.panel",
      paged("findings", findings, FINDINGS_PER_PAGE, (page) => page.map((finding) => findingItem(track.branch, finding, false))),
    )),
    section("Results", null, null, h("div.panel", pointTable(own))),
  ];
}

function caseTiles({ testCase, points }) {
  const newest = points.findLast((point) => point.status === "ok");
  const hint = (metric) => METRIC_HINTS[metric.key] ?? (metric.key === "value" ? `at ${newest.commit.short}` : null);
  const label = (metric) => ({ tflops: "Arithmetic", traffic: testCase.copied ? "Traffic" : "Bandwidth", copied: "Copied" })[metric.key] ?? metric.label;
  const crossesLink = testCase.bytes && /\/(h2d|d2h|peer)\//.test(testCase.id);
  return newest && h("dl.tiles.panel",
    metricsOf(testCase).map((metric) => tile(label(metric), metric.text(newest.value), crossesLink && metric.key === "traffic" ? "bytes across the link" : hint(metric))),
    points.length > 3 && testCase.noise && tile("Noise", `${testCase.noise <= 0.002 ? "≤ " : ""}${(100 * testCase.noise).toFixed(1)}%`, "from commit to commit"),
    testCase.weight && tile("Weight", testCase.weight.toLocaleString("en"), "calls in the workload"),
  );
}

function zoomButtons(points) {
  const recent = [200, 50, 15].filter((count) => count < points.length).map((count) => [points.at(-count).commit.short, `Last ${count}`]);
  const current = parameter("to") ? null : parameter("from", "");
  return (recent.length > 0 || current !== "") && segmented("Zoom", [["", "All"], ...recent], current, (from) => go({ from, to: null }));
}

function overlayChoices(others) {
  const chosen = parameters().getAll("with");
  const toggle = (machine) => go({ with: chosen.includes(machine) ? chosen.filter((one) => one !== machine) : [...chosen, machine] });
  return h("div.overlay", h("span.hint", "Overlay"), others.map((track) => h("label",
    h("input", { type: "checkbox", checked: chosen.includes(track.machine), "data-key": `with ${track.machine}`, onchange: () => toggle(track.machine) }),
    machineLabel(track),
  )));
}

function pointDetails({ testCase, points }, point) {
  const index = points.indexOf(point);
  const { commit } = point;
  const previous = points[index - 1]?.commit;
  const step = (label, to) => h("button", { "data-key": label, "aria-disabled": String(!to), onclick: () => to && go({ at: to.commit.short }) }, label);
  const facts = [
    ["Result", point.status === "ok" ? quantity(point.value, testCase.unit) : point.status.replace("_", " ")],
    ["Output", point.status === "ok" && point.verified != null && (point.verified ? "verified" : "not verified")],
    ["Method", point.method],
    ...Object.entries(NOTE_LABELS).map(([name, label]) => [label, point.notes[name]]),
    ...Object.entries(point.notes.extra ?? {}),
  ];
  return h("div.point", { "aria-live": "polite" },
    h("div.heading",
      h("div",
        h("p", commitLink(commit), " ", h("strong", commit.subject)),
        h("p.links",
          h("span.hint", [day(commit.date), commit.author].filter(Boolean).join(" · ")),
          previous && [h("a", { href: link("compare", { base: previous.short, head: commit.short }) }, "Compare with the result before"), diffLink(previous, commit)],
        ),
      ),
      h("div.controls", step("Older", points[index - 1]), step("Newer", points[index + 1])),
    ),
    point.reason && h("pre", { tabindex: 0 }, point.reason),
    h("dl.notes", facts.map(([label, value]) => value ? h("div", h("dt", label), h("dd", String(value))) : null)),
  );
}

function pointTable({ testCase, points }) {
  const rate = usualRate(testCase);
  const spread = (point) => (point.low > 0 && point.high > 0 ? `±${((50 * (point.high - point.low)) / point.value).toFixed(1)}%` : NOTHING);
  const remark = (point) => (point.status === "ok" ? point.verified === false && badge("unverified") : badge(isFailure(point) ? "broken" : "none", point.status.replace("_", " ")));
  const columns = [
    { key: "commit", label: "Commit", cell: (point) => commitLink(point.commit), sortBy: (point) => point.commit.position },
    { label: "Date", minor: true, cell: (point) => h("span.date", day(point.commit.date)) },
    points.some((point) => point.commit.subject) && { label: "Subject", minor: true, cell: (point) => point.commit.subject },
    { key: "value", label: metricOf(testCase, "value").label, numeric: true, cell: (point) => quantity(point.value, testCase.unit), sortBy: (point) => point.value },
    { label: "Spread", numeric: true, minor: true, cell: spread },
    rate && { label: rate.label, numeric: true, minor: true, cell: (point) => figure(rate.of(point.value)) },
    points.some(remark) && { label: "Status", cell: remark },
  ];
  return table("results", columns.filter(Boolean), points, { order: "-commit", size: 10 });
}
