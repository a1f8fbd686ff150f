// All cases, with sparklines.
"use strict";

const URGENCY = ["broken", "open", "suspect", "accepted", "noise"];

/** The most pressing state of each case that has one. */
function caseStates(track) {
  const states = new Map();
  for (const finding of track.branch.findings.filter((one) => one.machine === track.machine)) {
    for (const { id, state } of finding.changes) {
      const rank = URGENCY.indexOf(state);
      if (rank >= 0 && !(URGENCY.indexOf(states.get(id) ?? "noise") < rank)) states.set(id, state);
    }
  }
  for (const testCase of track.cases) if (isFailure(testCase)) states.set(testCase.id, "broken");
  return states;
}

function caseBadges(testCase, state) {
  return [
    testCase.status !== "ok" && badge(isFailure(testCase) ? "broken" : "none", testCase.status.replace("_", " ")),
    state && state !== "broken" && badge(state),
    testCase.status === "ok" && testCase.verified === false && badge("unverified"),
    !testCase.better && badge("none", "not judged"),
  ];
}

function caseTable(cases, states) {
  const rank = (row) => (states.has(row.id) ? URGENCY.indexOf(states.get(row.id)) : URGENCY.length);
  const rate = (row) => row.value && usualRate(row);
  const peak = (row) => row.value && metricOf(row, "peak");
  const columns = [
    {
      key: "case", label: "Case", sortBy: (row) => row.id,
      cell: (row) => [caseLink(row.id), h("span.phone-only", caseBadges(row, states.get(row.id)))],
    },
    {
      key: "state", label: "State", minor: true, cell: (row) => caseBadges(row, states.get(row.id)),
      sortBy: (row) => rank(row) + 1 / (1 + (overallRatio(row) ?? 1)),
    },
    { label: "History", cell: (row) => sparkline(row.spark, states.get(row.id)) },
    {
      key: "change", label: "Since first", numeric: true, sortBy: overallRatio,
      cell: (row) => (row.stretches.at(-1)?.length > 1 ? change(overallRatio(row), !!row.better) : h("span.hint", row.stretches.length ? "level" : NOTHING)),
    },
    { key: "value", label: "Newest", numeric: true, minor: true, cell: (row) => quantity(row.value, row.unit), sortBy: (row) => row.value },
    cases.some(rate) && {
      key: "rate", label: "Rate", numeric: true, minor: true, sortBy: (row) => rate(row)?.of(row.value),
      cell: (row) => (rate(row) ? [rate(row).text(row.value), row.copied && h("div.hint", `traffic; ${figure(row.copied / row.value)} copied`)] : NOTHING),
    },
    cases.some(peak) && {
      key: "peak", label: "Of peak", numeric: true, minor: true, sortBy: (row) => peak(row)?.of(row.value),
      cell: (row) => peak(row)?.text(row.value) ?? NOTHING,
    },
  ];
  return table("cases", columns.filter(Boolean), cases, { order: "state", size: 20 });
}

/** `spark` has one character per point, from "0" (low) to "o" (high). */
function sparkline(spark, state) {
  if (!spark) return h("span.hint", NOTHING);
  const x = (index) => (spark.length > 1 ? 3 + (114 * index) / (spark.length - 1) : 117);
  const points = [...spark].map((height, index) => [x(index).toFixed(1), (25 - ((height.charCodeAt(0) - 48) * 22) / 63).toFixed(1)]);
  const [cx, cy] = points.at(-1);
  return h("svg.spark", { viewBox: "0 0 120 28", "aria-hidden": "true", "data-state": state },
    h("polyline", { points: points.join(" ") }),
    h("circle", { cx, cy, r: 2.2 }),
  );
}
