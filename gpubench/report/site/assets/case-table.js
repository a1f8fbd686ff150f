// All cases, with sparklines.
"use strict";

const URGENCY = ["broken", "open", "suspect", "accepted", "noise"];

/** By case id, the most pressing {state, ratio} of each case that has one. */
function caseStates(track) {
  const changes = track.branch.findings.filter((one) => one.machine === track.machine).flatMap((finding) => finding.changes);
  const standing = changes.filter(({ state, ratio }) => ratio && URGENCY.includes(state));
  const failing = changes.filter(({ state, ratio }) => !ratio && state === "open").map(({ id }) => ({ id, state: "broken" }));
  return new Map(sortRows([...standing, ...failing], urgency, true).map((one) => [one.id, one]));
}

/** Least is first. */
function urgency(standing) {
  return standing ? URGENCY.indexOf(standing.state) + 1 / (1 + (standing.ratio ?? 1)) : URGENCY.length;
}

function caseBadges(testCase, standing) {
  return [
    testCase.status !== "ok" && badge(isFailure(testCase) ? "broken" : "none", testCase.status.replace("_", " ")),
    standing?.ratio && badge(standing.state, `${standing.state} ${percent(standing.ratio)}`),
    testCase.status === "ok" && testCase.verified === false && badge("unverified"),
    !testCase.better && badge("none", "not judged"),
  ];
}

function caseTable(cases, states) {
  const rate = (row) => row.value && usualRate(row);
  const peak = (row) => row.value && metricOf(row, "peak");
  const columns = [
    {
      key: "case", label: "Case", sortBy: (row) => row.id,
      cell: (row) => [caseLink(row.id), h("span.phone-only", caseBadges(row, states.get(row.id)))],
    },
    {
      key: "state", label: "State", minor: true, cell: (row) => caseBadges(row, states.get(row.id)),
      sortBy: (row) => urgency(states.get(row.id)),
    },
    { label: "History", cell: (row) => [sparkline(row.spark, states.get(row.id)?.state), h("span.phone-only.hint", quantity(row.value, row.unit))] },
    {
      key: "change", label: "Overall", numeric: true, minor: true, sortBy: overallRatio,
      cell: (row) => (row.stretches.at(-1)?.length > 1 ? change(overallRatio(row), !!row.better) : h("span.hint", row.spark.length > 1 ? "level" : NOTHING)),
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
