// Cases × commits. A row is a few bars, one per fitted level, however many commits there are.
"use strict";

const HEAT_LIMITS = [1.005, 1.03, 1.1, 1.25];

/** From −4 (much faster) to 4 (much slower). */
function heatOf(ratio) {
  return Math.sign(ratio - 1) * HEAT_LIMITS.filter((limit) => Math.max(ratio, 1 / ratio) >= limit).length || 0;
}

function heatLegend(...more) {
  const swatch = (heat, label) => h("span.swatch", { "data-heat": heat }, label);
  const sizes = ["", "3", "10", "25"];
  const side = (sign, mark) => sizes.map((size, index) => swatch(sign * (index + 1), size ? `${mark}${size}%` : mark));
  return h("div.legend", h("span.hint.minor", "faster"), h("span.scale", side(-1, "−").reverse(), swatch(0, "0"), side(1, "+")), h("span.hint.minor", "slower"), more);
}

function heatMap(track, cases) {
  const commits = track.branch.commits.slice(0, track.newest + 1);
  const windows = [["all", "All"], ...[200, 50].filter((count) => count < commits.length - track.oldest).map((count) => [String(count), `Last ${count}`])];
  const chosen = choice("window", windows);
  const start = chosen === "all" ? track.oldest : commits.length - Number(chosen);
  const at = (position) => `${(100 * (position - start)) / (commits.length - start)}%`;
  const rows = cases.map((testCase) => ({ testCase, bars: heatBars(testCase, start) }));
  // Cases that changed at one commit end up together, the newest change on top.
  const newestChange = ({ bars }) => Math.max(-1, ...bars.filter((bar) => bar.isChange).map((bar) => bar.first));
  const draw = (page) => h("div.heat", heatAxis(commits, track.branch.tags, start, at), page.map((row) => heatRow(row, commits, at)));
  return section(
    "Heat map",
    "Each case's fitted level, against its first in view. Measured commits run from left to right.",
    windows.length > 1 && segmented("Commits in view", windows, chosen, (window) => go({ window })),
    h("div.panel", paged("map", sortRows(rows, newestChange, true), 30, draw), heatLegend(h("span.swatch", { "data-heat": "failed" }, "✕ failed"))),
  );
}

function heatBars(testCase, start) {
  const levels = testCase.stretches.flatMap((stretch) => {
    const visible = stretch.filter(([, last]) => last >= start);
    return visible.map(([first, end, level], index) => {
      const last = index + 1 < visible.length ? visible[index + 1][0] - 1 : end;
      const ratio = ratioOf(testCase, visible[0][2], level);
      const heat = testCase.better ? heatOf(ratio) : 0;
      return { first, last, heat, isChange: index > 0, label: index ? percent(ratio) : "", title: quantity(level, testCase.unit) };
    });
  });
  const failures = testCase.failures
    .filter(([, last]) => last >= start)
    .map(([first, last]) => ({ first, last, heat: "failed", isChange: true, label: "✕", title: "failed" }));
  return [...levels, ...failures].map((bar) => ({ ...bar, first: Math.max(bar.first, start) }));
}

function heatRow({ testCase, bars }, commits, at) {
  const drawBar = ({ first, last, heat, isChange, label, title }) => {
    const text = `${[label, title].filter(Boolean).join(" ")} from ${commits[first].short} ${commits[first].subject}`;
    return h(isChange ? "a.cell.stepped" : "a.cell", {
      href: link("case", { id: testCase.id, at: commits[first].short }),
      style: `left: ${at(first)}; width: calc(${at(last + 1)} - ${at(first)})`,
      "data-heat": heat, title: text, "aria-label": text, tabindex: isChange ? null : -1,
    }, h("span.whole", label), h("span.brief", heat === "failed" ? "✕" : ["−", "", "+"][Math.sign(heat) + 1]));
  };
  const name = h("a.case", { href: link("case", { id: testCase.id }), title: testCase.id }, h("bdi", testCase.id));
  return [name, h("div.strip", bars.map(drawBar))];
}

function heatAxis(commits, tags, start, at) {
  const marks = [];
  for (const tag of tags.filter((one) => one.position >= start && one.position < commits.length).reverse()) {
    const hasRoom = !marks.length || marks.at(-1).position - tag.position > (commits.length - start) / 7;
    if (hasRoom) marks.push(tag);
  }
  const end = (commit) => h("span", h("span.hash", commit.short), ` ${day(commit.date)}`);
  const mark = (tag) => h("span.tag", { style: `right: calc(100% - ${at(tag.position + 1)})` }, tag.name);
  return h("div.axis", h("div.ends", end(commits[start]), end(commits.at(-1))), marks.length > 0 && h("div.tags", marks.map(mark)));
}
